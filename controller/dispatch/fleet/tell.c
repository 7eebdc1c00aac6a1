#include "dispatch/fleet/tell.h"

#include "base/log.h"

#include <inttypes.h>

static const size_t LARGEST_ENVIRONMENT = 4 * 1024 * 1024;

bool tell_terms(const Roster *roster, const Agent *agent, uint64_t request)
{
    Pb__AgentTerms terms = PB__AGENT_TERMS__INIT;
    terms.lease_ns = roster->options.timeouts.lease_ns;
    terms.has_needed = terms.needed = agent->lent && agent->needed;
    SweepNotice *notice = roster->options.services->sweep_notice;
    Pb__SweepOrder sweep;
    terms.sweep = notice != NULL && sweep_notice_read(notice, &sweep) ? &sweep : NULL;
    return wire_server_send(roster->options.server, &agent->route, request,
                            WIRE_ENVELOPE(AGENT_TERMS, agent_terms, &terms));
}

static Pb__Lease lease_message(AttemptId attempt)
{
    Pb__Lease lease = PB__LEASE__INIT;
    lease.id = attempt.id;
    lease.attempt = attempt.attempt;
    return lease;
}

bool tell_to_stop(const Roster *roster, const Agent *agent)
{
    Pb__Lease lease = lease_message(agent->lease.word.works_on);
    return wire_server_send(roster->options.server, &agent->route, 0,
                            WIRE_ENVELOPE(STOP_TASK, stop_task, &lease));
}

void tell_task(const Roster *roster, Agent *agent)
{
    const Pb__Task *stored = agent->task;
    if (stored == NULL) {
        return;
    }
    const Services *services = roster->options.services;
    g_autofree char *path = services_session_path(services, stored->session, SESSION_ENVIRONMENT);
    g_autoptr(GBytes) environment =
        services->is_fleet ? NULL : files_read(path, LARGEST_ENVIRONMENT, NULL);
    Pb__Task task = *stored;
    if (environment != NULL) {
        task.has_environment = true;
        task.environment.data = (uint8_t *)g_bytes_get_data(environment, &task.environment.len);
    }
    log_debug("task %" PRIu64 ", attempt %u, goes to %s", task.id, task.attempt, agent->name);
    const bool sent = wire_server_send(roster->options.server, &agent->route, 0,
                                       WIRE_ENVELOPE(TASK, task, &task));
    lease_note_told(&agent->lease, LEASE_SEND_TASK, sent, roster->now);
}

void tell_result_stored(const Roster *roster, const Agent *agent)
{
    Pb__Lease lease = lease_message((AttemptId){agent->result->id, agent->result->attempt});
    wire_server_send(roster->options.server, &agent->result_route, 0,
                     WIRE_ENVELOPE(RESULT_STORED, result_stored, &lease));
}
