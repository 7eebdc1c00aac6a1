/* The gate against memory errors, undefined behavior and data races that a patch brings. */
#include "loop/gates/gate.h"

#include "base/text/text.h"

#include <string.h>

static const char *printable(Arena *arena, const char *text)
{
    return arena_keep(arena, text_printable(text, -1), g_free);
}

static const char *first_line(Arena *arena, const char *text)
{
    return arena_printf(arena, "%.*s", (int)strcspn(text, "\n"), text);
}

/* NULL for none. */
static const char *join(Arena *arena, char *const *texts, size_t count, const char *separator)
{
    GString *all = arena_string(arena);
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(all, "%s%s", i > 0 ? separator : "", texts[i]);
    }
    return count > 0 ? printable(arena, all->str) : NULL;
}

static Finding judge_result(Arena *arena, const Pb__SanitizeResult *result)
{
    if (result->finding != NULL) {
        const char *report = printable(arena, result->finding);
        return REJECTED(REASON_UNSAFE, first_line(arena, report), report);
    }
    const char *notes = join(arena, result->notes, result->n_notes, " ");
    const char *checked = join(arena, result->checked, result->n_checked, ", ");
    Finding finding = SKIPPED(notes);
    if (result->doubt != NULL) {
        finding = HELD(REASON_WEAKENED, printable(arena, result->doubt));
    } else if (checked != NULL) {
        finding = PASSED(arena_printf(arena, "The sanitizers (%s) find nothing new.%s%s", checked,
                                      notes != NULL ? " " : "", notes ?: ""));
    }
    finding.remark = notes;
    return finding;
}

static Finding judge(Trial *trial)
{
    const Session *session = trial->session;
    if (!session->rules.has_sanitizers) {
        return SKIPPED("behavior.sanitizers is off.");
    }
    if (!trial->has_gain) {
        return NOT_REACHED;
    }
    if (!session_trial_has_targets(session)) {
        return SKIPPED("A tuning changes no source.");
    }
    const Work *work = &trial->candidate->work[PURPOSE_SANITIZE];
    NEED(PURPOSE_SANITIZE, work_attempt(session, work));
    if (work->sanitized == NULL) {
        return HELD(REASON_WEAKENED,
                    arena_printf(session->arena, "It could not be run with sanitizers: %s.",
                                 first_line(session->arena, work->detail ?: "there is no result")));
    }
    if (!session->rules.has_build && work->sanitized->doubt == NULL) {
        return SKIPPED("There is no build step to add them to.");
    }
    return judge_result(session->arena, work->sanitized);
}

const Gate sanitizers_gate = {.name = "sanitizers", .title = "Sanitizers", .judge = judge};
