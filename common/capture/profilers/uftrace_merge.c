#include "capture/profilers/uftrace.h"

#include "base/files.h"

#include <stdio.h>
#include <string.h>

#define TIDS_KEY "taskinfo:tids="
#define TID_COUNT_KEY "taskinfo:nr_tid="

enum {
    INFO_HEADER_BYTES = 40,
    TEXT_FILE_LIMIT = 256 << 20,
};

static bool append_file(const char *from, const char *to, GError **error)
{
    g_autoptr(GBytes) content = files_read(from, TEXT_FILE_LIMIT, error);
    if (content == NULL) {
        return false;
    }
    FILE *stream = fopen(to, "ae");
    size_t length = g_bytes_get_size(content);
    bool written =
        stream != NULL && fwrite(g_bytes_get_data(content, NULL), 1, length, stream) == length;
    return (stream != NULL && fclose(stream) == 0 && written) ||
           error_set_errno(error, "cannot extend %s", to);
}

/* Threads and sessions have unique ids, so their files can simply move. Each file of scheduler
 * events must stay in time order, and so takes the next free number. */
static bool move_recording(const char *from, const char *into, GError **error)
{
    g_auto(GStrv) names = files_list(from, error);
    unsigned cpu = 0;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(from, *name, NULL);
        g_autofree char *place = g_build_filename(into, *name, NULL);
        while (g_str_has_prefix(*name, "perf-cpu") && g_file_test(place, G_FILE_TEST_EXISTS)) {
            g_free(place);
            place = g_strdup_printf("%s/perf-cpu%u.dat", into, cpu++);
        }
        if (strcmp(*name, "task.txt") == 0 && !append_file(path, place, error)) {
            return false;
        }
        if (!g_file_test(place, G_FILE_TEST_EXISTS) && rename(path, place) != 0) {
            return error_set_errno(error, "cannot move %s", path);
        }
    }
    return names != NULL;
}

/* The lines of an info file, after its binary header. */
static GStrv info_lines(GBytes *info)
{
    const char *data = g_bytes_get_data(info, NULL);
    return g_strsplit(g_bytes_get_size(info) > INFO_HEADER_BYTES ? data + INFO_HEADER_BYTES : "",
                      "\n", -1);
}

static bool gather_tids(const char *path, GString *tids, GError **error)
{
    g_autoptr(GBytes) info = files_read(path, TEXT_FILE_LIMIT, error);
    g_auto(GStrv) lines = info != NULL ? info_lines(info) : NULL;
    for (char **line = lines; line != NULL && *line != NULL; line++) {
        if (g_str_has_prefix(*line, TIDS_KEY) && (*line)[strlen(TIDS_KEY)] != '\0') {
            g_string_append_printf(tids, "%s%s", tids->len > 0 ? "," : "",
                                   *line + strlen(TIDS_KEY));
        }
    }
    return info != NULL;
}

static bool rewrite_tids(const char *path, const char *tids, GError **error)
{
    g_autoptr(GBytes) info = files_read(path, TEXT_FILE_LIMIT, error);
    if (info == NULL) {
        return false;
    }
    g_auto(GStrv) each = g_strsplit(tids, ",", -1);
    g_auto(GStrv) lines = info_lines(info);
    g_autoptr(GString) text = g_string_new_len(
        g_bytes_get_data(info, NULL), (gssize)MIN(g_bytes_get_size(info), INFO_HEADER_BYTES));
    for (char **line = lines; *line != NULL && line[1] != NULL; line++) {
        if (g_str_has_prefix(*line, TIDS_KEY)) {
            g_string_append_printf(text, TIDS_KEY "%s\n", tids);
        } else if (g_str_has_prefix(*line, TID_COUNT_KEY)) {
            g_string_append_printf(text, TID_COUNT_KEY "%u\n", g_strv_length(each));
        } else {
            g_string_append_printf(text, "%s\n", *line);
        }
    }
    return files_write(path, text->str, text->len, 0644, error);
}

char *uftrace_merge(const char *folder, GError **error)
{
    /* uftrace writes "info" last. */
    g_autoptr(GPtrArray) infos = uftrace_find_files(folder, "info");
    if (infos->len == 0) {
        error_set(error, ERROR_INPUT, "uftrace completed no recording");
        return NULL;
    }
    g_autofree char *first = g_path_get_dirname(infos->pdata[0]);
    g_autoptr(GString) tids = g_string_new(NULL);
    for (unsigned i = 0; i < infos->len; i++) {
        g_autofree char *recording = g_path_get_dirname(infos->pdata[i]);
        if (!gather_tids(infos->pdata[i], tids, error) ||
            (i > 0 && !move_recording(recording, first, error))) {
            return NULL;
        }
    }
    if (infos->len > 1 && !rewrite_tids(infos->pdata[0], tids->str, error)) {
        return NULL;
    }
    return g_steal_pointer(&first);
}
