#include "cli/setup/init.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "project/git/checkout.h"
#include "run/benchmark/seed.h"
#include "run/process/plain_text.h"
#include "run/process/shell_line.h"
#include "run/server/service.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SERVICE_TIMEOUT_NS (60 * NS_PER_SECOND)

/* Runs the line $1 in a process group, which it stops for two thirds of the time. */
#define STALLER                                                                                    \
    "setsid sh -c \"$1\" & run=$!; while kill -0 $run; do kill -STOP -$run; sleep 0.02; "          \
    "kill -CONT -$run; sleep 0.01; done 2>/dev/null; wait $run"

enum {
    KEPT_OUTPUT_BYTES = 4 << 20,
};

typedef struct {
    GString *text[STREAM_COUNT];
    PlainState plain[STREAM_COUNT];
} Capture;

static bool run_tool(const char *const *argv, const char *folder, GError **error)
{
    g_autoptr(GBytes) output = process_output(&(Process){.argv = argv, .folder = folder}, error);
    return output != NULL;
}

static bool export_source(ProjectCopy *copy, GError **error)
{
    g_autofree char *here = realpath(".", NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *top = checkout_find(".", &cause);
    g_autofree char *commit = top != NULL ? checkout_resolve(top, "HEAD", &cause) : NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (commit != NULL && here != NULL && g_str_has_prefix(here, top)) {
        copy->below = arena_text(copy->arena, here + strlen(top) + (here[strlen(top)] == '/'));
        if (!files_make_folder(copy->source, 0755, error) ||
            !checkout_export_files(top, commit, copy->source, warnings, error)) {
            return false;
        }
        log_warnings(warnings);
        return true;
    }
    log_warning("a session needs a commit, but %s",
                cause != NULL ? cause->message : "this folder is outside git's working tree");
    copy->below = "";
    return run_tool(ARGV("cp", "-a", "--reflink=auto", ".", copy->source), NULL, error);
}

bool project_copy_make(ProjectCopy *copy, const Tryout *tryout, GError **error)
{
    Arena *arena = tryout->arena;
    *copy = (ProjectCopy){.tryout = tryout,
                          .arena = arena,
                          .source = arena_printf(arena, "%s/source", tryout->folder),
                          .stage = arena_printf(arena, "%s/tree", tryout->folder),
                          .built = arena_printf(arena, "%s/built", tryout->folder)};
    /* With one time for all files, make regenerates none, and what a command writes stands out. */
    const char *past =
        arena_printf(arena, "@%" G_GINT64_FORMAT, g_get_real_time() / G_USEC_PER_SEC - 2);
    if (!export_source(copy, error)) {
        return false;
    }
    copy->here = arena_path(arena, copy->source, copy->below);
    copy->files = project_files(arena, copy->here);
    return run_tool(ARGV("find", ".", "-exec", "touch", "-h", "-d", past, "{}", "+"), copy->source,
                    error);
}

char *project_copy_from_top(const ProjectCopy *copy, const char *path)
{
    g_autofree char *base = g_strconcat("/", copy->below, NULL);
    g_autofree char *absolute = g_canonicalize_filename(path, base);
    return arena_text(copy->arena, absolute + 1);
}

char *project_copy_from_here(const ProjectCopy *copy, const char *path)
{
    return arena_keep(copy->arena, files_spell_from(copy->below, path), g_free);
}

static bool stage_source(const ProjectCopy *copy, GError **error)
{
    return files_remove(copy->stage, error) &&
           run_tool(ARGV("cp", "-a", "--reflink=auto", copy->source, copy->stage), NULL, error);
}

static bool move(const char *from, const char *to, GError **error)
{
    return files_remove(to, error) &&
           (rename(from, to) == 0 || error_set_errno(error, "cannot move %s", from));
}

static Job staged_job(const ProjectCopy *copy, const char *line, uint64_t timeout_ns, GStrv env)
{
    env = command_environment_confine(env, copy->tryout->folder);
    return (Job){.line = line,
                 .folder = arena_printf(copy->arena, "%s/%s", copy->stage, copy->below),
                 .env = arena_keep(copy->arena, env, (GDestroyNotify)g_strfreev),
                 .timeout_ns = timeout_ns};
}

bool project_copy_build(const ProjectCopy *copy, const char *line, JobResult *result,
                        GError **error)
{
    return stage_source(copy, error) &&
           tryout_run(copy->tryout, staged_job(copy, line ?: "true", 0, g_get_environ()), result,
                      error) &&
           move(copy->stage, copy->built, error);
}

bool project_copy_verify(const ProjectCopy *copy, const char *line, uint64_t timeout_ns,
                         JobResult *result, GError **error)
{
    const Job job = staged_job(copy, line, timeout_ns, g_get_environ());
    return move(copy->built, copy->stage, error) && tryout_run(copy->tryout, job, result, error) &&
           move(copy->stage, copy->built, error);
}

/* Brings what a glob matches in the build onto the stage. Puts its libraries first in `*env`. */
static bool stage_output(const ProjectCopy *copy, const char *pattern, GStrv *env, GError **error)
{
    g_autofree char *built = globs_escape(copy->built);
    glob_t found = {0};
    glob(arena_path(copy->arena, built, project_copy_from_top(copy, pattern)), 0, NULL, &found);
    bool staged = true;
    for (size_t i = 0; staged && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i] + strlen(copy->built) + 1;
        staged = run_tool(
            ARGV("cp", "-RH", "--remove-destination", "--parents", "--", path, copy->stage),
            copy->built, error);
        if (text_matches("\\.so(\\.|$)", path)) {
            g_autofree char *folder =
                g_path_get_dirname(arena_path(copy->arena, copy->stage, path));
            g_autofree char *list =
                g_strjoin(":", folder, g_environ_getenv(*env, "LD_LIBRARY_PATH"), NULL);
            *env = g_environ_setenv(*env, "LD_LIBRARY_PATH", list, true);
        }
    }
    globfree(&found);
    return staged;
}

/* Returns the run's environment. */
static GStrv stage_run(const ProjectCopy *copy, const Draft *draft, uint32_t seed, GError **error)
{
    g_auto(GStrv) env = g_get_environ();
    g_autofree char *binary = draft->binary != NULL ? globs_escape(draft->binary) : NULL;
    bool staged =
        stage_source(copy, error) && (binary == NULL || stage_output(copy, binary, &env, error));
    for (guint i = 0; staged && draft->outputs != NULL && i < draft->outputs->len; i++) {
        staged = stage_output(copy, draft->outputs->pdata[i], &env, error);
    }
    if (draft->variable != NULL) {
        g_auto(GStrv) parts = g_strsplit(draft->variable, "=", 2);
        env = g_environ_setenv(env, parts[0], parts[1], true);
    }
    return !staged                 ? NULL
           : draft_has_seed(draft) ? seed_fill_environment(seed, env)
                                   : g_steal_pointer(&env);
}

static Capture *capture_new(Arena *arena)
{
    Capture *capture = arena_array(arena, Capture, 1);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        capture->text[stream] = arena_string(arena);
    }
    return capture;
}

static void capture_read(void *context, Stream stream, const char *data, size_t length)
{
    Capture *capture = context;
    if (capture->text[stream]->len < KEPT_OUTPUT_BYTES) {
        plain_text_append(capture->text[stream], &capture->plain[stream], data, length);
    }
}

/* Appends it as text without NULs. */
static void capture_finish(const Capture *capture, GString *output)
{
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        const GString *text = capture->text[stream];
        size_t length = text->len;
        if (length >= KEPT_OUTPUT_BYTES) {
            const char *last = memrchr(text->str, '\n', KEPT_OUTPUT_BYTES);
            length = last != NULL ? (size_t)(last - text->str) : KEPT_OUTPUT_BYTES;
        }
        for (size_t i = 0; i < length; i++) {
            g_string_append_c(output, text->str[i] != '\0' ? text->str[i] : '\xff');
        }
        g_string_append_c(output, '\n');
    }
}

static GHashTable *hash_new_files(const ProjectCopy *copy, const GPtrArray *before)
{
    GHashTable *hashes = arena_keep(copy->arena, g_hash_table_new(g_str_hash, g_str_equal),
                                    (GDestroyNotify)g_hash_table_unref);
    GHashTable *staged = arena_table(copy->arena, g_str_hash, g_str_equal);
    for (guint i = 0; i < before->len; i++) {
        g_hash_table_add(staged, before->pdata[i]);
    }
    const GPtrArray *after = products_list(copy->arena, copy->stage, copy->source);
    for (guint i = 0; i < after->len; i++) {
        const char *path = arena_printf(copy->arena, "%s/%s", copy->stage, (char *)after->pdata[i]);
        const bool is_new = !g_hash_table_contains(staged, after->pdata[i]);
        g_autoptr(GMappedFile) file = is_new && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                          ? g_mapped_file_new(path, false, NULL)
                                          : NULL;
        if (file != NULL && g_mapped_file_get_length(file) > 0) {
            g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
            g_hash_table_insert(hashes, project_copy_from_here(copy, after->pdata[i]),
                                arena_keep(copy->arena,
                                           g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, content),
                                           g_free));
        }
    }
    return hashes;
}

static char *fill_line(const char *line, const char *binary, uint32_t seed)
{
    g_autofree char *with_seed = seed_fill(seed, line);
    return command_line_fill(with_seed, binary);
}

static bool run_captured(const ProjectCopy *copy, const Draft *draft, const char *binary,
                         uint32_t seed, Job job, SampleRun *run, GError **error)
{
    Port port = {0};
    g_autofree char *command = draft->service ? fill_line(draft->service, binary, seed) : NULL;
    const Service service = {.command = command,
                             .env = job.env,
                             .binary = binary,
                             .port = &port,
                             .ready = draft->ready,
                             .timeout_ns = SERVICE_TIMEOUT_NS,
                             .read_output = capture_read,
                             .context = capture_new(copy->arena)};
    job.service = command != NULL ? &service : NULL;
    job.read_output = capture_read;
    job.context = capture_new(copy->arena);
    const bool ran = (command == NULL || port_renew(&port, error)) &&
                     tryout_run(copy->tryout, job, &run->result, error);
    port_clear(&port);
    GString *output = arena_string(copy->arena);
    capture_finish(job.context, output);
    capture_finish(service.context, output);
    run->output = output->str;
    return ran;
}

SampleRun *project_copy_run(const ProjectCopy *copy, const Draft *draft, RunOrder order,
                            GError **error)
{
    Arena *arena = copy->arena;
    const char *binary =
        draft->binary != NULL
            ? arena_path(arena, copy->stage, project_copy_from_top(copy, draft->binary))
            : "";
    GStrv env = stage_run(copy, draft, order.seed, error);
    if (env == NULL) {
        return NULL;
    }
    SampleRun *run = arena_array(copy->arena, SampleRun, 1);
    const GPtrArray *before = products_list(copy->arena, copy->stage, copy->source);
    const char *line =
        arena_keep(arena, fill_line(order.line ?: draft->run, binary, order.seed), g_free);
    if (order.stalls) {
        line = arena_printf(arena, "set -- %s; " STALLER, draft_quote(arena, line));
    }
    const Job job = staged_job(copy, line, order.timeout_ns, env);
    if (!run_captured(copy, draft, binary, order.seed, job, run, error)) {
        return NULL;
    }
    arena_keep(copy->arena, run->result.ending, g_free);
    arena_keep(copy->arena, run->result.tail, g_free);
    run->files = hash_new_files(copy, before);
    return run;
}
