#include "base/text/text.h"
#include "base/text/units.h"
#include "capture/runtimes/runtime.h"
#include "loop/limits.h"
#include "profile/sources.h"
#include "profile/threads.h"
#include "report/brief/parts.h"
#include "report/session/cells.h"
#include "report/session/session.h"

#include <math.h>

enum {
    CATEGORIES_SHOWN = 8,
    FUNCTIONS_SHOWN = 12,
    LEADS_SHOWN = 8,
    LINES_SHOWN = 10,
};

static const double LEAST_SHARE_SHOWN = 0.003;

static const char WHAT_TO_LOOK_FOR[] =
    "\n## What to look for\n\n"
    "Read the callers too: the largest gains come from doing less, not from doing it faster.\n\n"
    "- Work that is not needed at all, and algorithms or data structures that do too much of it\n"
    "- Work to cache, to batch, to hoist out of a loop, or to parallelize\n"
    "- Redundant allocation, copying or cloning\n"
    "- Repeated serialization, parsing or hashing of the same data\n"
    "- Lock contention, and threads that wait for one another\n"
    "- Data layout: pointer chasing, cache misses, false sharing\n"
    "- Needless round trips or system calls\n";

static const char HOW_TO_HAND_IN[] =
    "\n## Handing in\n\n"
    "If perfctl started you, you are at the top of a scratch copy of the best commit. Edit its "
    "files "
    "and exit with status 0: whatever you changed is the patch, so you need not commit. Build "
    "products are left "
    "out; delete any other file that does not belong. You may build and run tests. Do not measure "
    "with perfctl, which does that as soon as you exit. Nobody can answer questions.\n\n"
    "Say what you did in `" BRIEF_ANSWER_FILE "`, at the top of the copy. Every key "
    "is optional. `hypotheses` are ideas that you did not try, and become leads.\n\n"
    "```json\n"
    "{\"title\": \"What the patch does, as a commit subject\",\n"
    " \"description\": \"Why it is faster, and why it behaves the same\",\n"
    " \"targets\": [\"a function whose time it lowers\"], \"expected_gain\": \"5%\",\n"
    " \"hypotheses\": [{\"title\": \"Another idea\", \"description\": \"...\", \"targets\": []}]}\n"
    "```\n\n"
    "If the best value of a constant or an environment variable is a matter of measuring, name it "
    "under `knobs`, with a patch or without. perfctl searches the values. `file` starts from the "
    "folder "
    "that commands run in, and `pattern` must match once, with one group around the value.\n\n"
    "```json\n"
    "{\"knobs\": {\"batch\": {\"file\": \"queue.h\", \"pattern\": \"BATCH (\\\\d+)\", \"values\": "
    "[16, 64, 256]},\n"
    "           \"gc\": {\"env\": \"GOGC\", \"values\": [200, 400]}}}\n"
    "```\n\n"
    "If nothing here is worth a patch, write `{\"no_patch\": \"the reason\"}`.\n\n"
    "If perfctl did not start you, send a diff with the MCP tool `submit_patch`, or with ";

/* Nothing for NULL. */
static void write_item(const char *label, const char *code, GString *out)
{
    if (code != NULL && *code != '\0') {
        brief_append_code(out, label, code, "\n");
    }
}

static void write_gap(const json_t *session, GString *out)
{
    const double baseline = json_get_figure(session, "baseline_tps");
    const double target = json_get_figure(session, "target_tps");
    const double now = session_best_tps(session);
    if (isnan(now)) {
        g_string_append(out, "The baseline is not measured yet.\n");
        return;
    }
    const RateUnit unit = row_unit(session);
    if (json_get_text(session, "goal") != NULL) {
        markdown_append(out, "What counts is ", json_get_text(session, "goal"), ". ");
    }
    g_string_append_printf(out, "The target is %s%s. The baseline ran at %s",
                           rate_text(&unit, target).text,
                           rate_is_tps(&unit)     ? " (transactions per second)"
                           : unit.lower_is_better ? " (lower is better)"
                                                  : "",
                           rate_text(&unit, baseline).text);
    if (now != baseline) {
        g_string_append_printf(out, ", and the best commit so far runs at about %s",
                               rate_text(&unit, now).text);
    }
    if (now < target) {
        g_string_append_printf(out, ". The remaining gap is %s, or **%s** from here.\n",
                               rate_distance(&unit, now, target).text,
                               units_gain(100 * (target / now - 1)).text);
    } else {
        g_string_append(out, ". No gap remains.\n");
    }
}

static void write_usage(const json_t *usage, GString *out)
{
    const double user = json_get_figure(usage, "user_ns");
    const double system = json_get_figure(usage, "system_ns");
    if (isnan(user)) {
        return;
    }
    g_string_append_printf(
        out,
        "- One run takes %s, with %s of user time and %s of system time (%.0f%% of the two). It "
        "has %s minor and %s major page faults, and its peak memory is %s.\n",
        units_duration(json_get_figure(usage, "wall_ns")).text, units_duration(user).text,
        units_duration(system).text, 100 * system / fmax(user + system, 1),
        units_count((uint64_t)json_get_figure(usage, "minor_faults")).text,
        units_count((uint64_t)json_get_figure(usage, "major_faults")).text,
        units_bytes(json_get_figure(usage, "peak_memory_bytes")).text);
}

/* Before all that rests on the profile. */
static void write_profile_state(const Brief *brief, GString *out)
{
    const json_t *session = json_object_get(brief->document, "session");
    const char *profiled = json_get_text(brief->document, "profiled_commit");
    if (row_flag(brief->document, "profile_is_pending")) {
        g_string_append_printf(out,
                               "\n**The profile is pending**%s. Ask for this brief again once "
                               "`perfctl status %s` lists leads for the best commit.\n",
                               row_has(session, "status", "paused") ? ", and the session is paused"
                                                                    : "",
                               row_text(session, "session"));
    } else if (brief->summary == NULL) {
        g_string_append_printf(out, "\nThere is no profile; `perfctl report %s` says why.\n",
                               row_text(session, "session"));
    }
    if (brief->summary != NULL && !row_has(session, "best_commit", profiled)) {
        g_string_append_printf(out, "\nThe shares below are of %.12s, before the latest patch.\n",
                               profiled);
    }
}

static void write_goal(const Brief *brief, GString *out)
{
    const json_t *session = json_object_get(brief->document, "session");
    const Pb__Config *config = brief->config;
    g_string_append(out, "\n## Goal\n\n");
    write_gap(session, out);
    g_string_append_printf(out, "\n- Best commit: %.12s, of session %s\n",
                           json_get_text(session, "best_commit"),
                           json_get_text(session, "session"));
    write_item("- Commands run in the folder: ", *config->folder ? config->folder : NULL, out);
    write_item("- Build: ", config->build->command, out);
    write_item("- Program, `{binary}`: ", config->build->binary, out);
    write_item("- Benchmark: ", config->benchmark->run, out);
    write_usage(json_object_get(brief->document, "usage"), out);
    write_profile_state(brief, out);
}

static void add_shares(Table *table, const char *name, const Shares *shares)
{
    table_add(table, name);
    table_addf(table, "%.1f%%", 100 * shares->traced);
    table_addf(table, "%.1f%%", 100 * shares->sampled);
}

static void write_shares(const Summary *summary, bool is_traced, GString *out)
{
    const char *own = is_traced ? ">Traced" : ">Sampled";
    const char *sampled = summary->has_samples ? ">Sampled" : TABLE_HIDDEN;
    g_autoptr(Table) categories = table_of("Category", own, sampled);
    for (guint i = 0; i < MIN(summary->categories->len, CATEGORIES_SHOWN); i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        if (i == 0 || shares_best(&category->share) >= LEAST_SHARE_SHOWN) {
            add_shares(categories, category->name, &category->share);
        }
    }
    g_autoptr(Table) functions = table_of("Function", own, sampled, "Source");
    for (guint i = 0; i < MIN(summary->functions->len, FUNCTIONS_SHOWN); i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        if (i == 0 || shares_best(&row->share) >= LEAST_SHARE_SHOWN) {
            g_autofree char *place = function_location(row->function);
            g_autofree char *name = brief_short_name(row->name);
            add_shares(functions, name, &row->share);
            table_add(functions, place);
        }
    }
    table_write_readable(categories, out);
    g_string_append_c(out, '\n');
    table_write_readable(functions, out);
}

/* Shares leave out waiting, which may be what holds the program up. */
static void write_threads(const Profile *trace, GString *out)
{
    g_autoptr(GPtrArray) threads = threads_all(trace);
    g_autoptr(GPtrArray) groups = threads_group(threads, GROUP_BY_ROLE);
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        const ProfileThread *first = group->pdata[0];
        double active = 0;
        double idle = 0;
        for (guint j = 0; j < group->len; j++) {
            active += ((const ProfileThread *)group->pdata[j])->active;
            idle += ((const ProfileThread *)group->pdata[j])->idle;
        }
        g_string_append_printf(
            out, "- %u %s thread%s: %s on the CPU and %s waiting, in the trace\n", group->len,
            thread_role_name(first->role), group->len == 1 ? "" : "s", units_duration(active).text,
            units_duration(idle).text);
    }
    g_string_append_c(out, '\n');
}

/* The categories, the hottest functions and the other leads. */
static void write_profile(const Brief *brief, GString *out)
{
    if (brief->summary != NULL) {
        g_string_append(out, "\n## Where the time goes\n\n");
        if (brief->trace != NULL) {
            write_threads(brief->trace, out);
        }
        write_shares(brief->summary, brief->trace != NULL, out);
    }
    g_autoptr(Table) lines = brief->lines != NULL ? listing_hottest(brief->files, brief->lines,
                                                                    LINES_OF_PROJECT, LINES_SHOWN)
                                                  : NULL;
    if (lines != NULL) {
        table_write_readable(
            lines, g_string_append(
                       out, "\nThe project's hottest lines, by the time in their own code:\n\n"));
    }
    const json_t *leads = json_object_get(brief->document, "leads");
    for (size_t i = 0; i < MIN(json_array_size(leads), LEADS_SHOWN); i++) {
        const json_t *lead = json_array_get(leads, i);
        g_string_append_printf(out, "%s- #%.0f ",
                               i == 0 ? "\nThe other open leads, each for a patch of its own:\n\n"
                                      : "",
                               json_get_figure(lead, "number"));
        markdown_append_text(out, json_get_text(lead, "title"));
        brief_append_targets(out, ": ", lead);
        g_string_append_c(out, '\n');
    }
}

static const char *rule_on_answers(const Pb__Benchmark *benchmark)
{
    return benchmark->seeds == PB__BENCHMARK__SEEDS__FRESH_INPUTS
               ? "   - Each pair of runs gets a fresh random `{seed}`, and the results must equal "
                 "the unpatched program's for it.\n"
               : "   - Compute the results at run time. A patch whose source or build holds them "
                 "is not accepted (`hard_coded`).\n";
}

static void write_guards(const Pb__Config *config, GString *out)
{
    static const char *const words[GUARD_COUNT] = {
        [GUARD_MEMORY] = "more peak memory",
        [GUARD_CPU] = "more CPU time for the same work",
        [GUARD_P99] = "more p99 latency",
        [GUARD_WORKLOADS] = "slower in any other workload or result",
        [GUARD_SETUP] = "of the saving moved into `prepare` or a server's start",
        [GUARD_SLOW_INPUTS] = "more time on any one seed",
    };
    bool has_any = false;
    for (GuardKind guard = 0; guard < GUARD_COUNT; guard++) {
        const Limit limit = limits_find(config, guard);
        if (limit.is_on) {
            g_string_append_printf(out, "%s%g%% %s",
                                   has_any ? ", " : "   - Against the baseline, at most ",
                                   100 * limit.share, words[guard]);
            has_any = true;
        }
    }
    g_string_append(out, has_any ? " (`guard_failed`, `slow_inputs`).\n" : "");
    for (size_t i = 0; i < config->n_workloads; i++) {
        write_item("   - Another workload: ", config->workloads[i]->run, out);
    }
}

static void write_behavior(const Pb__Config *config, GString *out)
{
    const Pb__Behavior *behavior = config->behavior;
    g_string_append(out,
                    "2. **Identical behavior**, for every input and not only the benchmark's. "
                    "Do not skip checks, special-case the benchmark, or change how it counts "
                    "or times. Drop no flush or hardening, and add no flag such as `-ffast-math` "
                    "or `-DNDEBUG`: that holds the patch (`weakened`). Keep nothing "
                    "from one run for the next. perfctl times each run with its own clock.\n");
    g_string_append(out, rule_on_answers(config->benchmark));
    write_item("   - Output that must not change: ", behavior->digest, out);
    for (size_t i = 0; i < behavior->n_files; i++) {
        write_item("   - File that must not change: ", behavior->files[i], out);
    }
    write_item("   - Must pass: ", behavior->verify, out);
    write_guards(config, out);
    if (behavior->sanitize_address || behavior->sanitize_undefined || behavior->sanitize_thread) {
        g_string_append(out,
                        "   - It is run with sanitizers. A new memory error, undefined behavior "
                        "or data race rejects it (`unsafe`), even a harmless read past the "
                        "end of a buffer. Do not turn them off or test for them.\n");
    }
}

static void write_rules(const Brief *brief, GString *out)
{
    g_string_append_printf(out,
                           "\n## Rules\n\n1. **One hypothesis.** The patch is kept only if paired "
                           "runs prove a gain of more than %g%%, so make one change that should "
                           "clearly show, and leave other ideas for other patches.\n",
                           100 * brief->config->decision->min_gain);
    write_behavior(brief->config, out);
    g_string_append(out, "3. **Protected paths.** A patch that touches one is rejected, as is one "
                         "that changes how a makefile runs the tests or the benchmark.\n");
    for (guint i = 0; i < brief->protections->len; i++) {
        brief_append_code(out, "   - ", brief->protections->pdata[i], "\n");
    }
    for (size_t i = 0; i < brief->config->n_unprotect; i++) {
        write_item("   - But not: ", brief->config->unprotect[i], out);
    }
    g_string_append(
        out,
        "4. **Every run does its own work.** A run is watched, and the patch is held for a person "
        "if it reads or leaves anything new outside its folder and `$TMPDIR`: files, shared "
        "memory, sockets. Do not cache from run to run.\n");
    g_string_append(out,
                    "5. **Large refactorings are welcome**, across files and interfaces, if "
                    "the one hypothesis needs them. Write code that a maintainer would merge.\n");
}

static void write_what_to_look_for(const Brief *brief, GString *out)
{
    g_string_append(out, WHAT_TO_LOOK_FOR);
    const BriefFunction *first = brief->functions->len > 0 ? brief->functions->pdata[0] : NULL;
    const Runtime *runtime = first != NULL ? runtime_of_source(first->path ?: "") : NULL;
    if (runtime != NULL) {
        g_string_append_printf(out, "- In %s: %s\n", runtime->name, runtime->tips);
    }
}

void brief_write(const Brief *brief, GString *out)
{
    const json_t *subject = json_object_get(brief->document, "subject");
    const Pb__Notes *notes = brief->config->notes;
    markdown_append(out, "# Make ", brief->config->name,
                    " faster\n\nWrite one patch that makes this program faster and changes "
                    "nothing else. perfctl will build it, check its behavior and measure it.\n");
    write_goal(brief, out);
    if (json_is_object(subject)) {
        brief_append_subject(out, brief, subject);
    }
    if (brief->functions->len > 0) {
        g_string_append(out, "\n## Target functions\n");
        brief_write_functions(brief, out);
        brief_append_types(out, brief);
        brief_append_imports(out, brief);
    }
    write_profile(brief, out);
    write_what_to_look_for(brief, out);
    write_rules(brief, out);
    if (notes != NULL && notes->text != NULL) {
        g_autofree char *text = g_strstrip(text_printable(notes->text, -1));
        g_string_append_printf(out, "\n## Notes from the project\n\n%s\n", text);
    }
    g_string_append(out, "\n## Tried so far\n\n");
    brief_write_attempts(json_object_get(brief->document, "attempts"), NULL, out);
    g_string_append_printf(out, "%s`git diff | perfctl hypothesis add --session %s --patch -`.\n",
                           HOW_TO_HAND_IN,
                           row_text(json_object_get(brief->document, "session"), "session"));
}
