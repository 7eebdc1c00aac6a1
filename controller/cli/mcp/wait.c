#include "cli/mcp/wait.h"

#include "base/text/units.h"
#include "client/follow.h"
#include "run/host_lock.h"

enum {
    LONGEST_SECONDS = 600,
    POLL_EVERY_US = 100 * 1000,
};

static const uint64_t PROGRESS_EVERY_NS = 2 * NS_PER_SECOND;

static bool is_judged(const SessionCommand *command, unsigned number)
{
    g_autoptr(json_t) hypothesis =
        session_command_show(command, PB__SHOW__TOPIC__HYPOTHESIS, number, NULL);
    return hypothesis == NULL || json_get_text(hypothesis, "reason") != NULL;
}

/* May ask the controller, which ends the life of `news`. */
static bool is_over(const SessionCommand *command, const Pb__SessionNews *news, unsigned hypothesis)
{
    if (!news->has_at_rest || news->at_rest) {
        return news->has_at_rest;
    }
    return hypothesis != 0 ? is_judged(command, hypothesis)
                           : news->awaits_patches || news->awaits_proposer;
}

static bool wait(const ToolCall *call, const SessionCommand *command, unsigned hypothesis,
                 uint64_t limit_ns, GError **error)
{
    Pb__PollSession poll = PB__POLL_SESSION__INIT;
    poll.session = command->facts->session;
    poll.after_event = command->facts->last_event;
    const uint64_t began = units_now_ns();
    for (uint64_t progress_due = 0, waited = 0; waited < limit_ns && !call->should_stop;
         waited = units_now_ns() - began) {
        const Pb__ClientReply *reply =
            client_ask(command->client, REQUEST(POLL_SESSION, poll_session, &poll), error);
        if (reply == NULL) {
            return false;
        }
        const Pb__SessionNews *news = reply->session_news;
        poll.has_generation = true;
        poll.generation = news->generation;
        if (waited >= progress_due) {
            progress_due = waited + PROGRESS_EVERY_NS;
            call_report_progress(call, (double)waited / NS_PER_SECOND,
                                 (double)limit_ns / NS_PER_SECOND,
                                 news->progress != NULL ? news->progress : "Waiting");
        }
        if (is_over(command, news, hypothesis)) {
            break;
        }
        g_usleep(POLL_EVERY_US);
    }
    return true;
}

json_t *wait_for_session(const ToolCall *call, const SessionCommand *command, unsigned hypothesis,
                         uint64_t default_seconds, GError **error)
{
    const uint64_t seconds =
        MIN(call_whole(call, "wait_seconds", default_seconds), LONGEST_SECONDS);
    if (seconds > 0 && !(host_lock_refuse_in_proposer(error) &&
                         wait(call, command, hypothesis, seconds * NS_PER_SECOND, error))) {
        return NULL;
    }
    return follow_session(command, &(Follow){.mode = FOLLOW_GLANCE}, error);
}
