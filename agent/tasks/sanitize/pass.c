#include "tasks/sanitize/pass.h"

#include "base/text/units.h"

enum {
    /* A race may take luck to show, so a benchmark is run again while that costs little. The best
     * commit gets many more runs than the patch. */
    PATCH_TRIES = 3,
    BEST_FEWEST_TRIES = 5,
    BEST_MOST_TRIES = 30,
};

static const uint64_t TRYING_NS[VERSION_COUNT] = {
    [BEFORE] = 20 * NS_PER_SECOND, [AFTER] = NS_PER_SECOND};

/* For a run that reports every error. The best commit is slower, and must get at least as far. */
static const uint64_t REPEATS_TIMEOUT_NS[VERSION_COUNT] = {
    [BEFORE] = 30 * NS_PER_SECOND, [AFTER] = 5 * NS_PER_SECOND};

static bool is_changed(const Patch *patch, const Report *report)
{
    return patch_hunk_at(patch, AFTER, report->places[0].line) != NULL ||
           patch_hunk_at(patch, AFTER, report->places[1].line) != NULL;
}

/* Where the best commit got less far than the patch, old code may hold errors that it never met. */
GPtrArray *pass_new_reports(const Pass *pass)
{
    GPtrArray *reports = reports_new_in(&pass->after.reports, &pass->before.reports);
    for (guint i = reports->len; i-- > 0;) {
        const Report *report = reports->pdata[i];
        const Ending *before = &pass->before.endings[report->command];
        const bool got_less_far =
            before->timed_out ||
            (before->failure != NULL && pass->after.endings[report->command].failure == NULL);
        if (got_less_far && !is_changed(pass->after.reports.patch, report)) {
            g_ptr_array_remove_index(reports, i);
        }
    }
    return reports;
}

static bool has_new_in(const Pass *pass, UserCommand command)
{
    const GPtrArray *reports = pass_new_reports(pass);
    for (guint i = 0; i < reports->len; i++) {
        if (((const Report *)reports->pdata[i])->command == command) {
            return true;
        }
    }
    return false;
}

bool pass_fails_alone(const Pass *pass, UserCommand command)
{
    return pass->after.endings[command].failure != NULL &&
           pass->before.endings[command].failure == NULL;
}

/* Whether a new report lies wholly in old code, and so may well be an old one. */
static bool has_new_in_old_code(const Pass *pass)
{
    const GPtrArray *reports = pass_new_reports(pass);
    for (guint i = 0; i < reports->len; i++) {
        if (!is_changed(pass->after.reports.patch, reports->pdata[i])) {
            return true;
        }
    }
    return false;
}

static bool best_gets_try(const Pass *pass, unsigned try, uint64_t started_ns)
{
    if (!pass->finds_races && !pass->after.reports.has_threads) {
        return try == 0;
    }
    return try < BEST_FEWEST_TRIES || (try < BEST_MOST_TRIES && has_new_in_old_code(pass) &&
                                       units_now_ns() - started_ns < TRYING_NS[BEFORE]);
}

/* Runs the best commit for as long as that may explain what went wrong with the patch. */
static bool run_best(Pass *pass, GError **error)
{
    const uint64_t started_ns = units_now_ns();
    for (unsigned try = 0; best_gets_try(pass, try, started_ns); try++) {
        for (UserCommand command = COMMAND_COUNT; command-- > 0;) {
            const bool may_explain =
                try == 0 ? pass_new_reports(pass)->len > 0 || pass_fails_alone(pass, command)
                         : has_new_in(pass, command) && !pass->before.endings[command].timed_out;
            if (may_explain && !specimen_run(&pass->before, command, error)) {
                return false;
            }
        }
    }
    return true;
}

/* An old error in memcpy, or in a helper that many call, keeps a new one there from being reported.
 */
static bool look_behind_old_errors(Pass *pass, GError **error)
{
    for (UserCommand command = 0; command < COMMAND_COUNT; command++) {
        if (!pass->after.reports.has_memory_error || pass_new_reports(pass)->len > 0) {
            return true;
        }
        const uint64_t usual_ns = 2 * pass->after.endings[command].wall_ns;
        if (!specimen_run_with_repeats(&pass->after, command, usual_ns + REPEATS_TIMEOUT_NS[AFTER],
                                       error) ||
            (pass_new_reports(pass)->len > 0 &&
             !specimen_run_with_repeats(&pass->before, command,
                                        3 * usual_ns + REPEATS_TIMEOUT_NS[BEFORE], error))) {
            return false;
        }
    }
    return true;
}

bool pass_run_patch(Pass *pass, GError **error)
{
    Specimen *after = &pass->after;
    const uint64_t started_ns = units_now_ns();
    unsigned tries = 0;
    do {
        if (!specimen_run(after, COMMAND_BENCHMARK, error)) {
            return false;
        }
    } while (pass->finds_races && ++tries < PATCH_TRIES && after->reports.list->len == 0 &&
             units_now_ns() - started_ns < TRYING_NS[AFTER]);
    return specimen_run(after, COMMAND_VERIFY, error);
}

bool pass_compare(Pass *pass, GError **error)
{
    if (!run_best(pass, error)) {
        return false;
    }
    /* A test that depends on timing may fail by chance when all is slower. */
    for (UserCommand command = 0; command < COMMAND_COUNT; command++) {
        if (pass_fails_alone(pass, command) && !pass->after.endings[command].timed_out &&
            pass_new_reports(pass)->len == 0 &&
            !(specimen_run(&pass->after, command, error) && run_best(pass, error))) {
            return false;
        }
    }
    return look_behind_old_errors(pass, error);
}
