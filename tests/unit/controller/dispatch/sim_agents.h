/* Agents that behave as agent/agent.c does, on a network that loses, repeats and reorders. */
#pragma once

#include "sim.h"

static inline void sim_post(SimMessage message)
{
    if (sim.now < sim.agents[message.agent].cut_until || sim_chance(sim.weather.loss)) {
        return;
    }
    do {
        const uint64_t longest_ns =
            sim.weather.loss > 0 ? 2 * SIM_TIMEOUTS.lease_ns : SIM_TIMEOUTS.lease_ns / 4;
        message.due_at = sim_chance(sim.weather.delay) ? sim_within(longest_ns) : sim.now;
        g_array_append_val(sim.messages, message);
    } while (sim_chance(sim.weather.repeat));
}

/* A route holds the agent's index and its connection. */
bool wire_server_send(WireServer *server G_GNUC_UNUSED, const WireRoute *route,
                      uint64_t request G_GNUC_UNUSED, const Pb__Envelope *envelope)
{
    SimMessage message = {.body = envelope->body_case, .agent = route->id[0]};
    memcpy(&message.connection, route->id + 1, sizeof message.connection);
    const SimAgent *agent = &sim.agents[message.agent];
    if (message.connection != agent->connection && sim.now >= agent->cut_until) {
        return false;
    }
    if (message.body == PB__ENVELOPE__BODY_TASK) {
        message.word.works_on = (AttemptId){envelope->task->id, envelope->task->attempt};
    } else if (message.body == PB__ENVELOPE__BODY_AGENT_TERMS) {
        return true;
    } else {
        message.word.works_on = (AttemptId){envelope->stop_task->id, envelope->stop_task->attempt};
    }
    sim_post(message);
    return true;
}

bool wire_server_refuse(WireServer *server G_GNUC_UNUSED, const WireRoute *route G_GNUC_UNUSED,
                        uint64_t request G_GNUC_UNUSED, const GError *reason G_GNUC_UNUSED)
{
    return true;
}

static inline void sim_controller_hears(const SimMessage *heard)
{
    Pb__Lease lease = PB__LEASE__INIT;
    Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
    Pb__TaskResult result = PB__TASK_RESULT__INIT;
    Pb__Failure trouble = PB__FAILURE__INIT;
    result.id = lease.id = heard->word.works_on.id;
    result.attempt = lease.attempt = heard->word.works_on.attempt;
    result.canceled = heard->outcome == SIM_CANCELED;
    result.failure = heard->outcome == SIM_TROUBLED ? &trouble : NULL;
    trouble.kind = PB__FAILURE__KIND__AGENT;
    trouble.has_may_pass = trouble.may_pass = true;
    status.host = "a host";
    status.facts = &(Pb__HostFacts)PB__HOST_FACTS__INIT;
    status.instance = heard->word.instance;
    status.sequence = heard->word.sequence;
    status.lease = lease.id != 0 ? &lease : NULL;
    status.has_leaving = heard->word.leaving;
    status.leaving = heard->agent % 2 ? PB__AGENT_STATUS__LEAVING__FOR_GOOD
                                      : PB__AGENT_STATUS__LEAVING__STOPPING;
    WireMessage message = {.route = {.id_length = 5, .id = {(uint8_t)heard->agent}},
                           .envelope = heard->body == PB__ENVELOPE__BODY_AGENT_STATUS
                                           ? WIRE_ENVELOPE(AGENT_STATUS, agent_status, &status)
                                           : WIRE_ENVELOPE(TASK_RESULT, task_result, &result)};
    memcpy(message.route.id + 1, &heard->connection, sizeof heard->connection);
    assert_true(agents_handle(sim.controller, SIM_AGENT_NAMES[heard->agent], &message));
}

static inline void sim_agent_hears(SimAgent *agent, const SimMessage *heard)
{
    const AttemptId about = heard->word.works_on;
    if (heard->body == PB__ENVELOPE__BODY_TASK && agent->lease.id == 0) {
        agent->lease = about;
        agent->done_at = sim_within(sim_chance(0.02) ? 2 * SIM_TIMEOUTS.lease_ns : SIM_TICK_NS);
        agent->outcome = sim_chance(sim.weather.agent_fault * 4) ? SIM_TROUBLED : SIM_DONE;
        agent->speak_at = 0;
    } else if (heard->body == PB__ENVELOPE__BODY_TASK || !attempt_id_equal(agent->lease, about)) {
        return;
    } else if (heard->body == PB__ENVELOPE__BODY_RESULT_STORED) {
        /* Nothing is lost: the spool is dropped only once the rows no longer wait for it. */
        assert_false(sim_holds(heard->agent, about));
        agent->lease = (AttemptId){0};
        agent->spooled = false;
        agent->speak_at = 0;
    } else if (!agent->spooled) {
        assert_true(!sim_holds(heard->agent, about) ||
                    sim.tables.rows[about.id - 1].task->stopping);
        agent->outcome = SIM_CANCELED;
        agent->done_at = sim.now;
    }
}

static inline void sim_agent_speaks(int index, bool leaving)
{
    SimAgent *agent = &sim.agents[index];
    SimMessage message = {.body = PB__ENVELOPE__BODY_AGENT_STATUS,
                          .agent = index,
                          .connection = agent->connection,
                          .word = {agent->instance, ++agent->sequence, agent->lease, leaving},
                          .outcome = agent->outcome};
    sim_post(message);
    if (agent->spooled && !leaving) {
        message.body = PB__ENVELOPE__BODY_TASK_RESULT;
        sim_post(message);
    }
    agent->speak_at = sim.now + SIM_TIMEOUTS.lease_ns / 4;
}

static inline void sim_agent_reconnects(SimAgent *agent)
{
    agent->connection = agent->instance != 0 ? ++sim.last_number : 0;
    agent->speak_at = 0;
}

static inline void sim_agent_suffers(int index)
{
    SimAgent *agent = &sim.agents[index];
    const uint64_t until =
        sim_within(sim_chance(0.7) ? NS_PER_SECOND : 2 * SIM_TIMEOUTS.give_up_ns);
    if (sim_chance(0.25)) {
        agent->frozen_until = until;
    } else if (sim_chance(0.33)) {
        agent->cut_until = until;
    } else {
        agent->lease = agent->spooled ? agent->lease : (AttemptId){0};
        if (sim_chance(0.4)) {
            sim_agent_speaks(index, true);
        }
        agent->instance = agent->connection = 0;
        agent->back_at = until;
    }
}

static inline void sim_agent_lives(int index)
{
    SimAgent *agent = &sim.agents[index];
    if (agent->instance == 0 && sim.now >= agent->back_at) {
        agent->instance = ++sim.last_number;
        agent->sequence = 0;
        sim_agent_reconnects(agent);
    }
    if (agent->instance == 0 || sim.now < agent->frozen_until) {
        return;
    }
    if (agent->lease.id != 0 && !agent->spooled && sim.now >= agent->done_at) {
        agent->spooled = true;
        agent->speak_at = 0;
    }
    if (sim_chance(sim.weather.loss / 10)) {
        sim_agent_reconnects(agent);
    }
    if (sim.now >= agent->speak_at) {
        sim_agent_speaks(index, false);
    }
    if (sim_chance(sim.weather.agent_fault)) {
        sim_agent_suffers(index);
    }
}

/* Gives false if the message has to wait. */
static inline bool sim_deliver(const SimMessage *message)
{
    SimAgent *agent = &sim.agents[message->agent];
    const bool from_agent = message->body == PB__ENVELOPE__BODY_AGENT_STATUS ||
                            message->body == PB__ENVELOPE__BODY_TASK_RESULT;
    if (sim.now < message->due_at || (!from_agent && sim.now < agent->frozen_until)) {
        return false;
    }
    if (from_agent && sim.controller != NULL) {
        sim_controller_hears(message);
        agents_work(sim.controller, sim_chance(0.8));
    } else if (!from_agent && message->connection == agent->connection) {
        sim_agent_hears(agent, message);
    }
    return true;
}
