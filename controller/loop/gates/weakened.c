/* The gate against a gain that is bought with safety: flushes, hardening, or the language's rules.
 * No run shows what those are for, so only a person can tell whether they are needed. */
#include "base/text/text.h"
#include "loop/gates/gate.h"

#include <inttypes.h>

/* Of the best commit's flushes, where their number varies from run to run. */
static const double USUAL_SHARE = 0.9;

/* In a run of fixed duration, fewer than this follow its start, its end or a timer, not its work.
 */
static const double FEWEST_WORKING_FLUSHES = 5;
static const double FEWEST_WORKING_FLUSHES_A_SECOND = 3;

/* Of one run. */
typedef struct {
    bool is_known;
    uint64_t count;
    double tps; /* of that run */
} Flushes;

static Flushes flushes_of(const Revision *revision)
{
    const Pb__Footprint *footprint = revision->work[PURPOSE_WATCH].footprint;
    return footprint != NULL && footprint->unfinished == NULL
               ? (Flushes){true, footprint->flushes, footprint->tps}
               : (Flushes){0};
}

/* Whether more work in a run should bring more flushes. */
static bool follow_the_work(const Trial *trial, Flushes flushes)
{
    const double seconds = trial->session->baseline->wall_ns / 1e9;
    return trial->fixed_duration && flushes.tps > 0 &&
           (double)flushes.count >=
               MAX(FEWEST_WORKING_FLUSHES, FEWEST_WORKING_FLUSHES_A_SECOND * seconds);
}

static const char *flush_objection(const Trial *trial)
{
    const Session *session = trial->session;
    const Flushes best = flushes_of(session->best);
    const Flushes before = best.is_known ? best : flushes_of(session->baseline);
    const Flushes after = flushes_of(trial->candidate);
    if (before.count == 0) {
        return NULL;
    }
    if (!after.is_known) {
        return "The program flushes to disk, and with the patch its flushes could not be counted.";
    }
    const double work = follow_the_work(trial, before) ? after.tps / before.tps : 1;
    const double share = trial->fixed_duration || session->rules.has_service ? USUAL_SHARE : 1;
    if ((double)after.count >= share * work * (double)before.count) {
        return NULL;
    }
    return arena_printf(
        session->arena,
        "It %s (flushes in a run: %" PRIu64 ", against %" PRIu64 "%s), so a crash may lose data.",
        after.count == 0 ? "no longer flushes to disk" : "flushes to disk less", after.count,
        before.count,
        work != 1 ? arena_printf(session->arena, ", for %.1f times the work", work) : "");
}

static const char *build_objection(const Session *session, const Work *work)
{
    if (work->review == NULL) {
        const char *cause = work->detail ?: "the review was lost";
        return arena_printf(session->arena, "The flags of its build could not be checked: %.*s.",
                            (int)strcspn(cause, "\n"), cause);
    }
    GString *text = arena_string(session->arena);
    const size_t count = work->review->n_weakened;
    for (size_t i = 0; i < count; i++) {
        const Pb__Variable *weakened = work->review->weakened[i];
        const char *separator = i + 1 < count ? ", " : " and ";
        g_string_append_printf(text, "%s%s (%s)%s", i == 0 ? "It weakens " : separator,
                               weakened->name, weakened->value, i + 1 == count ? "." : "");
    }
    return count > 0 ? arena_keep(session->arena, text_one_line(text->str), g_free) : NULL;
}

static Finding judge(Trial *trial)
{
    const Session *session = trial->session;
    if (!trial->has_gain) {
        return NOT_REACHED;
    }
    if (!session_trial_has_targets(session)) {
        return SKIPPED("No built-in tuning gives up a safeguard.");
    }
    const Work *review = &trial->candidate->work[PURPOSE_REVIEW];
    NEED(PURPOSE_REVIEW, work_attempt(session, review));
    const char *flushes = flush_objection(trial);
    const char *build = build_objection(session, review);
    if (flushes != NULL && build != NULL) {
        return HELD(REASON_WEAKENED, arena_printf(session->arena, "%s %s", flushes, build));
    }
    if (flushes != NULL || build != NULL) {
        return HELD(REASON_WEAKENED, flushes ?: build);
    }
    return PASSED(
        flushes_of(trial->candidate).is_known
            ? "It keeps the flushes, the hardening and the language's rules."
            : "It keeps the hardening and the language's rules. Flushes were not counted.");
}

const Gate weakened_gate = {.name = "weakened", .title = "Safeguards", .judge = judge};
