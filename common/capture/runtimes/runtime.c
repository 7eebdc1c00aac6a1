/* The table of runtimes, and their part in a recording. */
#include "capture/runtimes/runtime.h"

#include "base/embedded.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "capture/subject.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

/* In a capture's folder, for whoever reads it: "HERTZ FOLDER", where the command started. */
#define SETUP_FILE "setup"

#define LISTING_INTERVAL_NS (10 * NS_PER_MS)

enum {
    /* Looking for new processes takes at most one part in this many of a core. */
    LISTING_REST = 30,
    MOST_TRIES = 10,
};

extern const EmbeddedFile capture_files[];

#define RUNTIME_ADDRESS(name) &name##_runtime,
const Runtime *const runtimes[] = {RUNTIMES(RUNTIME_ADDRESS) NULL};

const Runtime *runtime_of_module(const char *module)
{
    const Runtime *const *runtime = runtimes;
    while (*runtime != NULL && !(*runtime)->owns(module)) {
        runtime++;
    }
    return *runtime;
}

const Runtime *runtime_of_source(const char *path)
{
    const Runtime *const *runtime = runtimes;
    while (*runtime != NULL && !text_matches((*runtime)->sources, path)) {
        runtime++;
    }
    return *runtime;
}

const Runtime *runtime_of_command(const char *line)
{
    const Runtime *const *runtime = runtimes;
    while (*runtime != NULL && !text_matches((*runtime)->commands, line)) {
        runtime++;
    }
    return *runtime;
}

bool runtimes_are_wanted(const CaptureRequest *request)
{
    return request->event == NULL &&
           (request->is_unattended || (request->call_graph == NULL && !request->kernel));
}

RuntimeSetup runtime_setup(const Runtime *runtime, const Capture *capture)
{
    Arena *arena = capture->arena;
    char *folder = g_canonicalize_filename(capture_path(capture, runtime->name), NULL);
    char *text = NULL;
    g_file_get_contents(capture_path(capture, SETUP_FILE), &text, NULL, NULL);
    char *rest = arena_keep(arena, text, g_free) ?: "";
    const uint64_t hertz = g_ascii_strtoull(rest, &rest, 10);
    return (RuntimeSetup){capture->request, arena_keep(arena, folder, g_free),
                          *rest == ' ' ? rest + 1 : NULL, MAX(MIN(hertz, runtime->most_hertz), 1),
                          arena};
}

void runtime_add_options(GStrv *env, const char *variable, const char *words)
{
    const char *own = g_environ_getenv(*env, variable);
    g_autofree char *all = g_strjoin(" ", words, own, NULL);
    *env = g_environ_setenv(*env, variable, all, TRUE);
}

const char *runtime_install(const RuntimeSetup *setup, const char *source, const char *name,
                            GError **error)
{
    const char *text = embedded_text(capture_files, arena_path(setup->arena, "runtimes", source));
    const char *path = arena_path(setup->arena, setup->folder, name);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0755, error) ? path
                                                                                           : NULL;
}

bool runtimes_open(Capture *capture, unsigned hertz, GError **error)
{
    if (!runtimes_are_wanted(capture->request)) {
        return subject_open(capture, NULL, error);
    }
    g_autofree char *here = g_get_current_dir();
    g_autofree char *text = g_strdup_printf("%u %s", hertz, here);
    if (!g_file_set_contents_full(capture_path(capture, SETUP_FILE), text, -1,
                                  G_FILE_SET_CONTENTS_NONE, 0644, error)) {
        return false;
    }
    g_auto(GStrv) env = g_strdupv((GStrv)capture->request->env ?: environ);
    for (const Runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
        const RuntimeSetup setup = runtime_setup(*runtime, capture);
        if (!files_make_folder(setup.folder, 0755, error) ||
            ((*runtime)->prepare != NULL && !(*runtime)->prepare(&setup, &env, error))) {
            return false;
        }
    }
    return subject_open(capture, &(Launch){.env = env}, error);
}

/* One process, for as long as it runs one program. */
typedef struct {
    char *program;
    const Runtime *runtime; /* or NULL */
    void *attached;
    unsigned tries, hertz;
} Watched;

static void detach(Watched *watched)
{
    if (watched->attached != NULL) {
        watched->runtime->detach(g_steal_pointer(&watched->attached));
    }
}

static void watched_free(void *pointer)
{
    Watched *watched = pointer;
    detach(watched);
    g_free(watched->program);
    g_free(watched);
}

static void watch(const Capture *capture, pid_t pid, GHashTable *before, GHashTable *now)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    if (program == NULL) {
        return;
    }
    Watched *watched = g_hash_table_lookup(before, GINT_TO_POINTER(pid));
    if (watched != NULL && g_str_equal(watched->program, program)) {
        g_hash_table_steal(before, GINT_TO_POINTER(pid));
    } else {
        watched = g_new0(Watched, 1);
        watched->runtime = runtime_of_module(program);
        watched->program = g_steal_pointer(&program);
    }
    g_hash_table_insert(now, GINT_TO_POINTER(pid), watched);
    const Runtime *runtime = watched->runtime;
    if (runtime != NULL && runtime->attach != NULL && watched->attached == NULL &&
        watched->tries++ < MOST_TRIES) {
        const RuntimeSetup setup = runtime_setup(runtime, capture);
        watched->hertz = setup.hertz;
        watched->attached = runtime->attach(&setup, pid);
    }
}

/* Takes the last table of Watched by pid, or NULL, and gives the next. */
static GHashTable *list_processes(const Capture *capture, const GArray *pids, GHashTable *last)
{
    g_autoptr(GHashTable) before = last ?: g_hash_table_new(NULL, NULL);
    GHashTable *now = g_hash_table_new_full(NULL, NULL, NULL, watched_free);
    for (unsigned i = 0; i < pids->len; i++) {
        watch(capture, g_array_index(pids, pid_t, i), before, now);
    }
    return now;
}

/* How often that is to be done; 0 if no process needs it. */
static unsigned sample_all(GHashTable *processes)
{
    unsigned hertz = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, processes);
    for (void *value; g_hash_table_iter_next(&all, NULL, &value);) {
        Watched *watched = value;
        if (watched->attached != NULL && watched->runtime->sample != NULL) {
            hertz = MAX(hertz, watched->hertz);
            if (!watched->runtime->sample(watched->attached)) {
                detach(watched);
            }
        }
    }
    return hertz;
}

/* This thread's. On a busy host, the time that passes is mostly others'. */
static uint64_t cpu_time_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

static void watch_until_end(Capture *capture)
{
    g_autoptr(GHashTable) processes = NULL;
    uint64_t next_listing_ns = 0;
    uint64_t pause_ns = 0;
    do {
        uint64_t began_ns = units_now_ns();
        if (processes == NULL || began_ns >= next_listing_ns) {
            const uint64_t used_ns = cpu_time_ns();
            g_autoptr(GArray) pids = subject_family(capture);
            const uint64_t took_ns = cpu_time_ns() - used_ns;
            processes = list_processes(capture, pids, processes);
            began_ns = units_now_ns();
            next_listing_ns =
                began_ns + CLAMP(took_ns * LISTING_REST, LISTING_INTERVAL_NS, NS_PER_SECOND / 4);
        }
        const unsigned hertz = sample_all(processes);
        /* Random, so that samples cannot keep step with a timer of the program's. */
        pause_ns = hertz > 0 ? (uint64_t)(g_random_double_range(0.5, 1.5) * NS_PER_SECOND / hertz)
                             : next_listing_ns - began_ns;
    } while (subject_wait(capture, pause_ns));
}

bool runtimes_follow(Capture *capture, GError **error)
{
    if (!runtimes_are_wanted(capture->request)) {
        return subject_follow(capture, error);
    }
    if (!subject_release(capture, error)) {
        return false;
    }
    watch_until_end(capture);
    for (const Runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
        if ((*runtime)->finish != NULL && capture->end != CAPTURE_SUBJECT_ENDED) {
            const RuntimeSetup setup = runtime_setup(*runtime, capture);
            (*runtime)->finish(&setup);
        }
    }
    return true;
}
