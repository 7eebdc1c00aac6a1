#include "base/sweep.h"

#include "base/files.h"
#include "base/text/terminal.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#define DEFAULT_AGE "7d"

bool sweep_flags_read(const SweepFlags *flags, SweepRule *rule, GError **error)
{
    *rule = (SweepRule){.max_bytes = UINT64_MAX, .dry_run = flags->dry_run};
    const char *age = flags->older_than ?: DEFAULT_AGE;
    return option_read("--older-than", age, units_parse_duration, &rule->older_than_ns, error) &&
           option_read("--max-size", flags->max_size, units_parse_bytes, &rule->max_bytes, error);
}

json_t *sweep_report_new(bool dry_run)
{
    return json_pack("{sb si s[] s[]}", "dry_run", dry_run, "freed_bytes", 0, "freed", "notes");
}

void sweep_report_note(json_t *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(json_object_get(report, "notes"), json_text(note));
}

static void add_to(json_t *object, const char *key, json_int_t amount)
{
    json_object_set_new(object, key,
                        json_integer(json_integer_value(json_object_get(object, key)) + amount));
}

void sweep_report_merge(json_t *report, const json_t *other)
{
    add_to(report, "freed_bytes", json_integer_value(json_object_get(other, "freed_bytes")));
    json_array_extend(json_object_get(report, "freed"), json_object_get(other, "freed"));
    json_array_extend(json_object_get(report, "notes"), json_object_get(other, "notes"));
}

void sweep_report_print(const json_t *report, bool as_json)
{
    if (as_json) {
        json_print(report);
        return;
    }
    const json_t *freed = json_object_get(report, "freed");
    const json_t *notes = json_object_get(report, "notes");
    if (json_array_size(freed) == 0) {
        terminal_print(
            "There is nothing to free; --older-than and --max-size reach younger things.\n");
    } else {
        printf("%s %s:\n",
               json_is_true(json_object_get(report, "dry_run")) ? "Would free" : "Freed",
               units_bytes(json_get_figure(report, "freed_bytes")).text);
    }
    FOR_EACH_ROW (row, freed) {
        printf("  %-10s  %-15s  %6s  %9s\n", json_get_text(row, "place"),
               json_get_text(row, "kind"),
               units_count((uint64_t)json_get_figure(row, "count")).text,
               units_bytes(json_get_figure(row, "bytes")).text);
    }
    for (size_t i = 0; i < json_array_size(notes); i++) {
        g_autofree char *note = text_one_line(json_string_value(json_array_get(notes, i)));
        terminal_printf("%s\n", note);
    }
}

uint64_t sweep_measure(const char *path)
{
    uint64_t bytes = 0;
    char *const roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_COMFOLLOW, NULL);
    if (walk == NULL) {
        return 0;
    }
    for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D) {
            const uint64_t names = entry->fts_info == FTS_F ? entry->fts_statp->st_nlink : 1;
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE / MAX(names, 1);
        }
    }
    fts_close(walk);
    return bytes;
}

static int compare_oldest_first(const void *a, const void *b)
{
    const int64_t first = ((const Disposable *)a)->used_at;
    const int64_t second = ((const Disposable *)b)->used_at;
    return (first > second) - (first < second);
}

/* A folder is renamed first, so that a half-removed one is never taken for a whole one. */
static bool dispose(const char *path, GError **error)
{
    g_autofree char *doomed = g_strconcat(path, ".doomed", NULL);
    const bool moved = g_file_test(path, G_FILE_TEST_IS_DIR) && rename(path, doomed) == 0;
    return files_remove(moved ? doomed : path, error);
}

static void report_freed(json_t *report, const char *place, const Disposable *item)
{
    json_t *freed = json_object_get(report, "freed");
    json_t *row = NULL;
    for (size_t i = 0; (row = json_array_get(freed, i)) != NULL; i++) {
        if (g_str_equal(json_get_text(row, "place"), place) &&
            g_str_equal(json_get_text(row, "kind"), item->kind)) {
            break;
        }
    }
    if (row == NULL) {
        row = json_pack("{ss ss}", "place", place, "kind", item->kind);
        json_array_append_new(freed, row);
    }
    add_to(row, "count", 1);
    add_to(row, "bytes", (json_int_t)item->bytes);
    add_to(report, "freed_bytes", (json_int_t)item->bytes);
}

void sweep_free(GArray *items, const char *place, uint64_t place_bytes, const SweepRule *rule,
                json_t *report)
{
    const int64_t old_at =
        g_get_real_time() / G_USEC_PER_SEC - (int64_t)(rule->older_than_ns / NS_PER_SECOND);
    g_array_sort(items, compare_oldest_first);
    /* All first, since removing one name of a hard link raises the share of the others. */
    for (guint i = 0; i < items->len; i++) {
        Disposable *item = &g_array_index(items, Disposable, i);
        item->bytes = sweep_measure(item->path);
    }
    for (guint i = 0; i < items->len; i++) {
        Disposable *item = &g_array_index(items, Disposable, i);
        g_autoptr(GError) error = NULL;
        const bool is_old = rule->older_than_ns == 0 || item->used_at <= old_at;
        item->is_freed = (is_old || place_bytes > rule->max_bytes) &&
                         (rule->dry_run || dispose(item->path, &error));
        if (item->is_freed) {
            place_bytes -= MIN(item->bytes, place_bytes);
            report_freed(report, place, item);
        } else if (error != NULL) {
            sweep_report_note(report, "Left behind: %s", error->message);
        }
    }
    if (place_bytes > rule->max_bytes) {
        sweep_report_note(report, "The %s keeps %s, which is more than --max-size but may not go.",
                          place, units_bytes((double)place_bytes).text);
    }
}
