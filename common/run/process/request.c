#include "run/process/request.h"

#include "base/process.h"
#include "run/process/cpu_list.h"
#include "run/process/shell_line.h"

#include <string.h>
#include <unistd.h>

/* A request in the making. */
typedef struct {
    GByteArray *bytes;
    const Sandbox *sandbox;
} Packing;

static void append_string(Packing packing, const char *text)
{
    g_autofree char *seen = sandbox_translate(packing.sandbox, text);
    g_byte_array_append(packing.bytes, (const guint8 *)seen, (guint)strlen(seen) + 1);
}

static GStrv job_words(const Job *job, const char *folder, char *const *env)
{
    if (job->argv != NULL) {
        return g_strdupv((char **)job->argv);
    }
    GStrv words = shell_line_words(job->line, folder, env);
    return words != NULL ? words : g_strdupv((char **)ARGV("/bin/sh", "-c", job->line));
}

/* Appends the program and its arguments, and returns how many arguments there are. */
static uint32_t append_command(Packing packing, const Job *job, const char *folder,
                               char *const *env)
{
    g_auto(GStrv) words = job_words(job, folder, env);
    g_autofree char *program =
        job->program != NULL ? g_strdup(job->program) : shell_find_program(words[0], folder, env);
    /* A missing program is left for exec to report, but not to look up on another PATH. */
    append_string(packing, program != NULL                 ? program
                           : strchr(words[0], '/') != NULL ? words[0]
                                                           : "");
    for (char **word = words; *word != NULL; word++) {
        append_string(packing, *word);
    }
    return g_strv_length(words);
}

/* Sets PWD as a shell would, since there may be none. Returns the number of variables. */
static uint32_t append_environment(Packing packing, char *const *env, const char *folder)
{
    g_autofree char *here = g_strconcat("PWD=", folder, NULL);
    append_string(packing, here);
    uint32_t count = 1;
    for (; *env != NULL; env++) {
        if (!g_str_has_prefix(*env, "PWD=")) {
            append_string(packing, *env);
            count++;
        }
    }
    return count;
}

static char *job_folder(const Job *job)
{
    if (job->folder != NULL && g_path_is_absolute(job->folder)) {
        return g_strdup(job->folder);
    }
    g_autofree char *current = g_get_current_dir();
    return g_build_filename(current, job->folder, NULL);
}

GByteArray *runner_request_new(const Job *job, const Sandbox *sandbox, bool counting,
                               GError **error)
{
    Request request;
    memset(&request, 0, sizeof request); /* its padding is sent too */
    request.kind = REQUEST_RUN;
    request.timeout_ns = job->timeout_ns;
    request.join_streams = job->read_output == NULL;
    request.pinned = job->cpus != NULL;
    request.counting = counting;
    request.sums_memory = job->counters != NULL;
    request.lingers = job->release_fd > 0;
    request.manner = job->manner;
    if (request.pinned && !cpu_list_parse(job->cpus, &request.cpus, error)) {
        return NULL;
    }
    if (counting && job->counters != NULL) {
        memcpy(request.events, job->counters, sizeof request.events);
    }
    char *const *env = job->env ?: environ;
    g_autofree char *folder = job_folder(job);
    GByteArray *bytes = g_byte_array_set_size(g_byte_array_sized_new(16384), sizeof request);
    const Packing packing = {bytes, sandbox};
    append_string(packing, folder);
    request.argument_count = append_command(packing, job, folder, env);
    request.variable_count = append_environment(packing, env, folder);
    request.text_size = bytes->len - sizeof request;
    memcpy(bytes->data, &request, sizeof request);
    return bytes;
}
