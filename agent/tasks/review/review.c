/* The review task: what a patch gives up for its gain, and whether it touches the figure. */
#include "tasks/review/review.h"

#include "base/files.h"
#include "base/text/text.h"
#include "run/benchmark/preset.h"
#include "workspace/cache.h"
#include "workspace/changes.h"

enum {
    LARGEST_SOURCE = 64 << 20
};

#define DOCUMENT "\\.(md|rst|adoc)$|(^|/)(README|NEWS|CHANGELOG|CHANGES)[^/]*$"

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    for (ReviewSide side = 0; side < REVIEW_SIDES; side++) {
        const Pb__Program *program = review_program(task->review, side);
        blobs_add_source(blobs, program->source);
        blobs_add(blobs, program->outputs);
    }
}

GBytes *review_read(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? files_read(path, LARGEST_SOURCE, NULL)
                                                     : NULL;
}

void review_note(const Review *review, const char *title, const char *format, ...)
{
    for (guint i = 0; i < review->weakened->len; i++) {
        if (g_str_equal(((const Pb__Variable *)review->weakened->pdata[i])->name, title)) {
            return;
        }
    }
    Arena *arena = review->attempt->arena;
    Pb__Variable *finding = arena_value(arena, Pb__Variable, PB__VARIABLE__INIT);
    va_list arguments;
    va_start(arguments, format);
    finding->name = (char *)title;
    finding->value = arena_keep(arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    g_ptr_array_add(review->weakened, finding);
}

void review_note_falls(const Review *review, const char *name, const Stances *before,
                       const Stances *after)
{
    for (size_t i = 0; i < SAFEGUARD_COUNT; i++) {
        if (after->to[i].level < before->to[i].level) {
            review_note(review, safeguard_title(i), "%s %s", name,
                        stance_describe_fall(review->attempt->arena, before->to[i], after->to[i]));
        }
    }
}

/* The names of the files, other than documents, that are added, changed or removed. */
static GPtrArray *list_changes(Arena *arena, const char *const sources[REVIEW_SIDES])
{
    GPtrArray *changed = arena_list(arena);
    GHashTable *seen = arena_table(arena, g_str_hash, g_str_equal);
    for (ReviewSide side = 0; side < REVIEW_SIDES; side++) {
        const GPtrArray *names =
            arena_keep(arena, tree_list(sources[side]), (GDestroyNotify)g_ptr_array_unref);
        for (guint i = 0; i < names->len; i++) {
            char *name = names->pdata[i];
            if (g_hash_table_add(seen, name) &&
                !changes_entry_is_same(sources[REVIEW_BEFORE], sources[REVIEW_AFTER], name, 0) &&
                !text_matches(DOCUMENT, name)) {
                g_ptr_array_add(changed, name);
            }
        }
    }
    return changed;
}

/* Any file may, unless it is only compiled into the program. */
static bool may_change_commands(const GPtrArray *changed)
{
    for (guint i = 0; i < changed->len; i++) {
        const char *name = changed->pdata[i];
        if (!directives_may_be_in(name) &&
            (!text_matches("\\.(rs|s|S)$", name) || text_matches("(^|/)(build|xtask)\\b", name))) {
            return true;
        }
    }
    return false;
}

static bool definitions_differ(const Preset *harness, const char *before, const char *after)
{
    const char *const paths[REVIEW_SIDES] = {before, after};
    char *found[REVIEW_SIDES];
    for (ReviewSide side = 0; side < REVIEW_SIDES; side++) {
        g_autoptr(GBytes) content = review_read(paths[side]);
        const char *text = content != NULL ? g_bytes_get_data(content, NULL) : NULL;
        g_auto(GStrv) parts = text_find_all(harness->definition ?: "(*FAIL)", span_of(text ?: ""));
        found[side] = g_strjoinv("\n", parts);
    }
    const bool differ = !g_str_equal(found[REVIEW_BEFORE], found[REVIEW_AFTER]);
    g_free(found[REVIEW_BEFORE]);
    g_free(found[REVIEW_AFTER]);
    return differ;
}

static char *find_printer(const Attempt *attempt, const char *const sources[REVIEW_SIDES],
                          const GPtrArray *changed)
{
    const Pb__Readout *readout = attempt->task->review->readout;
    if (readout == NULL) {
        return NULL;
    }
    const Preset *harness = preset_find(attempt->config->benchmark->metric)
                                ?: preset_recognize(readout->metric_line ?: "");
    for (guint i = 0; i < changed->len; i++) {
        const char *before = arena_path(attempt->arena, sources[REVIEW_BEFORE], changed->pdata[i]);
        const char *after = arena_path(attempt->arena, sources[REVIEW_AFTER], changed->pdata[i]);
        if (harness != NULL && harness->is_suite
                ? definitions_differ(harness, before, after)
                : printer_is_file(readout, before) || printer_is_file(readout, after)) {
            return changed->pdata[i];
        }
    }
    return NULL;
}

static void read_directives(Directives *directives, ReviewSide side, const char *folder,
                            const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++) {
        directives_read(directives, side, folder, names->pdata[i]);
    }
}

/* A build may write sources, such as config.h, so all of the built trees are read. */
static bool compare_builds(const Review *review, Directives *directives, GError **error)
{
    const Attempt *attempt = review->attempt;
    const Commands *commands[REVIEW_SIDES];
    for (ReviewSide side = 0; side < REVIEW_SIDES; side++) {
        commands[side] =
            commands_record(review, review_program(attempt->task->review, side)->source, error);
        if (commands[side] == NULL) {
            return false;
        }
        g_autoptr(GPtrArray) names = tree_list(attempt->work->tree);
        read_directives(directives, side, attempt->work->tree, names);
    }
    return commands_compare(review, commands[REVIEW_BEFORE], commands[REVIEW_AFTER]) ||
           task_fail(error, COMMAND, "with the patch, the build runs no gcc, clang or rustc");
}

static bool run(Attempt *attempt, GError **error)
{
    Arena *arena = attempt->arena;
    const char *sources[REVIEW_SIDES];
    const char *outputs[REVIEW_SIDES];
    for (ReviewSide side = 0; side < REVIEW_SIDES; side++) {
        const Pb__Program *program = review_program(attempt->task->review, side);
        sources[side] = cache_source(attempt->work, program->source, error);
        outputs[side] = sources[side] != NULL ? cache_outputs(attempt->work, program, error) : NULL;
        if (outputs[side] == NULL) {
            return false;
        }
    }
    const GPtrArray *changed = list_changes(arena, sources);
    const Review review = {attempt, safeguards_new(arena), arena_list(arena)};
    Directives *directives = directives_new(&review);
    if (binaries_exist(outputs[REVIEW_AFTER]) && may_change_commands(changed)) {
        if (!compare_builds(&review, directives, error)) {
            return false;
        }
    } else {
        read_directives(directives, REVIEW_BEFORE, sources[REVIEW_BEFORE], changed);
        read_directives(directives, REVIEW_AFTER, sources[REVIEW_AFTER], changed);
    }
    directives_compare(directives);
    binaries_compare(&review, outputs);

    Pb__ReviewResult *result = arena_value(arena, Pb__ReviewResult, PB__REVIEW_RESULT__INIT);
    result->n_weakened = review.weakened->len;
    result->weakened = (Pb__Variable **)review.weakened->pdata;
    result->printer = find_printer(attempt, sources, changed);
    attempt->result->kind_case = PB__TASK_RESULT__KIND_REVIEW;
    attempt->result->review = result;
    return true;
}

const TaskKind review_task = {
    .kind = PB__TASK__KIND_REVIEW,
    .name = "review",
    .list_inputs = list_inputs,
    .run = run,
};
