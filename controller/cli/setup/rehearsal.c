#include "cli/setup/rehearsal.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"
#include "cli/setup/sandbox.h"
#include "project/git/checkout.h"
#include "project/snapshot.h"
#include "wire/message.h"

static bool pack_task(const ConfigFile *file, const char *folder, GError **error)
{
    Arena *arena = file->arena;
    g_autoptr(BlobStore) blobs = blob_store_open(arena_printf(arena, "%s/blobs", folder), error);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    Pb__Source source = PB__SOURCE__INIT;
    source.commit = blobs != NULL
                        ? arena_keep(arena, checkout_resolve(file->top, "HEAD", error), g_free)
                        : NULL;
    if (source.commit == NULL || !snapshot_note_uncommitted(file, notes, error) ||
        (source.tree = snapshot_pack_files(file, source.commit, folder, blobs, notes, error)) ==
            NULL ||
        !snapshot_pack_fixtures(file, blobs, notes, error)) {
        return false;
    }
    log_warnings(notes);
    Pb__BuildTask build = PB__BUILD_TASK__INIT;
    build.source = &source;
    build.variant = PB__BUILD_TASK__VARIANT__MEASURE;
    Pb__Task task = PB__TASK__INIT;
    task.session = "";
    task.config = file->config;
    task.kind_case = PB__TASK__KIND_BUILD;
    task.build = &build;
    g_autoptr(GBytes) packed = message_pack(&task.base);
    return files_write(arena_printf(arena, "%s/task", folder), g_bytes_get_data(packed, NULL),
                       g_bytes_get_size(packed), 0600, error);
}

static void show_progress(void *context G_GNUC_UNUSED, Stream stream, const char *data,
                          size_t length)
{
    if (stream == STREAM_OUT) {
        g_autofree char *line = g_strndup(data, length);
        log_info("%s", g_strchomp(line));
    }
}

static Pb__TaskResult *run_agent(const Sandbox *sandbox, Arena *arena, GError **error)
{
    g_autofree char *agent = files_sibling_program("perf-agent", error);
    const Job job = {.argv = ARGV(agent, "rehearse", sandbox->folder),
                     .read_output = show_progress};
    g_auto(JobResult) ended = {0};
    if (agent == NULL || !sandbox_run(sandbox, job, &ended, error)) {
        return NULL;
    }
    g_autoptr(GBytes) packed =
        files_read(arena_printf(arena, "%s/result", sandbox->folder), WIRE_MAX_MESSAGE, NULL);
    Pb__TaskResult *result =
        job_succeeded(&ended) && packed != NULL
            ? message_unpack(&pb__task_result__descriptor, g_bytes_get_data(packed, NULL),
                             g_bytes_get_size(packed))
            : NULL;
    if (result == NULL) {
        error_set(error, ERROR_FAILED, "perf-agent %s\n%s", ended.ending, ended.tail);
    }
    return arena_keep(arena, result, message_free);
}

static char *printable(ProtobufCBinaryData text)
{
    return text_printable(text.len > 0 ? (const char *)text.data : "", (gssize)text.len);
}

static void read_result(const Pb__Config *config, const Pb__MeasureResult *result,
                        Measurement *measurement)
{
    const Pb__Run *run = result->runs[0];
    const Pb__Readout *readout = result->readout;
    measurement->usage = (Usage){.wall_ns = run->wall_ns,
                                 .user_ns = run->user_ns,
                                 .system_ns = run->system_ns,
                                 .peak_memory_bytes = run->peak_memory_bytes};
    measurement->reading = (Reading){.value = run->readings[0]->value,
                                     .text = g_strdup(readout->metric_text),
                                     .line = g_strdup(readout->metric_line),
                                     .ambiguous = readout->ambiguous,
                                     .matches = readout->metric_matches};
    if (config->behavior->digest != NULL) {
        measurement->digest = (Digest){.matches = readout->digest_matches,
                                       .hash = g_strdup(result->observed[0]->hash),
                                       .excerpt = printable(result->observed[0]->excerpt)};
    }
}

bool rehearsal_run(const ConfigFile *file, Measurement *measurement, GError **error)
{
    g_autoptr(Sandbox) sandbox = sandbox_open(error);
    const Pb__TaskResult *result = sandbox != NULL && pack_task(file, sandbox->folder, error)
                                       ? run_agent(sandbox, file->arena, error)
                                       : NULL;
    if (result == NULL) {
        return false;
    }
    if (result->failure != NULL) {
        g_autofree char *detail = printable(result->failure->detail);
        return error_set(error, ERROR_FAILED, "%s", detail);
    }
    if (result->measure->runs[0]->has_seed) {
        log_info("That run had the seed %u.", result->measure->runs[0]->seed);
    }
    read_result(file->config, result->measure, measurement);
    return true;
}
