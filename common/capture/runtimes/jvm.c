/* The JVM records itself, by its Flight Recorder. That names classes but no files, so those are
 * looked for in the project. */
#include "capture/runtimes/runtime.h"

#include "base/process.h"
#include "base/text/text.h"
#include "profile/code_lines.h"
#include "run/process/procfs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define SOURCE_FILE "\\.(java|kt|scala|groovy)$"
#define DECLARATION "\\b(?:class|interface|enum|record|object|trait)\\s+([A-Z]\\w*)"

enum {
    LARGEST_SOURCE = 4 << 20,
    MS_PER_SECOND = 1000,
    MOST_LOOKS = 5000,
};

static bool owns(const char *module)
{
    return text_matches("/(bin/java|libjvm\\.so)$", module);
}

static const char *settings_path(const RuntimeSetup *setup)
{
    return arena_path(setup->arena, setup->folder, "samples.jfc");
}

static bool prepare(const RuntimeSetup *setup, GStrv *env, GError **error)
{
    if (strpbrk(setup->folder, "'\",") != NULL) {
        return true;
    }
    const char *settings =
        arena_printf(setup->arena,
                     "<?xml version='1.0' encoding='UTF-8'?>\n<configuration version='2.0'>"
                     "<event name='jdk.ExecutionSample'><setting name='enabled'>true</setting>"
                     "<setting name='period'>%u ms</setting></event></configuration>\n",
                     MS_PER_SECOND / setup->hertz);
    /* Without DebugNonSafepoints, samples land on the next safepoint, which may be in a caller. */
    runtime_add_options(
        env, "JAVA_TOOL_OPTIONS",
        arena_printf(setup->arena,
                     "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
                     "-XX:+DebugNonSafepoints -Xlog:jfr*=error "
                     "'-XX:FlightRecorderOptions=stackdepth=1024,repository=%s' "
                     "'-XX:StartFlightRecording=settings=%s,filename=%s'",
                     setup->folder, settings_path(setup), setup->folder));
    return g_file_set_contents_full(settings_path(setup), settings, -1, G_FILE_SET_CONTENTS_NONE,
                                    0644, error);
}

typedef struct {
    RuntimeSetup setup;
    pid_t pid;
    unsigned looks;

    /* A JVM that ran before the recording is told by the jcmd of its own JDK. Otherwise NULL. */
    const char *jcmd, *recording;
} Attached;

static const char *starting_path(const RuntimeSetup *setup, pid_t pid)
{
    return arena_printf(setup->arena, "%s/%d.starting", setup->folder, pid);
}

static bool tell(const Attached *attached, const char *command, const char *key, const char *path)
{
    g_autofree char *pid = g_strdup_printf("%d", attached->pid);
    g_autofree char *option = g_strdup_printf("%s=\"%s\"", key, path);
    g_autoptr(GBytes) said = process_output(
        &(Process){.argv = ARGV(attached->jcmd, pid, command, attached->recording, option)}, NULL);
    return said != NULL;
}

static void *attach(const RuntimeSetup *setup, pid_t pid)
{
    Arena *arena = setup->arena;
    Attached *attached = arena_value(arena, Attached, {.setup = *setup, .pid = pid});
    if (setup->request->command != NULL) {
        return access(starting_path(setup, pid), F_OK) != 0 ? attached : NULL;
    }
    g_autofree char *java = g_file_read_link(arena_printf(arena, "/proc/%d/exe", pid), NULL);
    g_autofree char *folder = g_path_get_dirname(java ?: "/");
    attached->jcmd = arena_path(arena, folder, "jcmd");
    attached->recording = arena_printf(arena, "name=perfctl-%08x", g_random_int());
    return tell(attached, "JFR.start", "settings", settings_path(setup)) ? attached : NULL;
}

/* Starting the recorder takes the main thread much of a second, and ends with a thread of the
 * recorder's for periodic tasks. This notes how much CPU time that was. */
static bool await_recorder(void *pointer)
{
    Attached *attached = pointer;
    if (attached->jcmd != NULL || attached->looks++ > MOST_LOOKS) {
        return true;
    }
    bool has_started = false;
    uint64_t used_ns = 0;
    g_autoptr(GArray) tids = procfs_threads(attached->pid);
    for (unsigned i = 0; i < tids->len; i++) {
        const pid_t tid = g_array_index(tids, pid_t, i);
        g_autofree char *name = procfs_text(attached->pid, tid, "comm");
        has_started |= g_str_has_prefix(name ?: "", "JFR Periodic");
        /* The launcher's thread only waits for the next one, which is Java's main thread. */
        g_autofree char *times = i == 1 ? procfs_text(attached->pid, tid, "schedstat") : NULL;
        used_ns += g_ascii_strtoull(times ?: "", NULL, 10);
    }
    if (has_started) {
        g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, used_ns);
        g_file_set_contents_full(starting_path(&attached->setup, attached->pid), text, -1,
                                 G_FILE_SET_CONTENTS_NONE, 0644, NULL);
    }
    return !has_started;
}

static double starting_ns(const RuntimeSetup *setup, pid_t pid)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(starting_path(setup, pid), &text, NULL, NULL)
               ? g_ascii_strtod(text, NULL)
               : NAN;
}

static void detach(void *pointer)
{
    const Attached *attached = pointer;
    if (attached->jcmd != NULL) {
        const RuntimeSetup *setup = &attached->setup;
        tell(attached, "JFR.stop", "filename",
             arena_printf(setup->arena, "%s/%d.jfr", setup->folder, attached->pid));
    }
}

static void index_file(GHashTable *classes, Arena *arena, const char *path)
{
    g_autoptr(GBytes) bytes = files_read(path, LARGEST_SOURCE, NULL);
    const char *text = bytes != NULL ? g_bytes_get_data(bytes, NULL) : "";
    g_autofree char *package = text_find("(?m)^\\s*package\\s+([\\w.]+)", text);
    const char *prefix = package != NULL ? arena_printf(arena, "%s.", package) : "";
    g_auto(GStrv) names = text_find_all(DECLARATION, span_of(text));
    for (char **name = names; *name != NULL; name++) {
        char *class = arena_printf(arena, "%s%s", prefix, *name);
        if (!g_hash_table_contains(classes, class)) {
            g_hash_table_insert(classes, class, (char *)path);
        }
    }
    /* A file's name has the last word. Kotlin puts plain functions in a class named after it. */
    g_autofree char *stem = text_find("([^/]+)\\.\\w+$", path);
    g_hash_table_insert(classes, arena_printf(arena, "%s%s", prefix, stem ?: ""), (char *)path);
    g_hash_table_insert(classes, arena_printf(arena, "%s%sKt", prefix, stem ?: ""), (char *)path);
}

/* Maps the full names of the project's classes to their files. */
static GHashTable *index_classes(const RuntimeSetup *setup)
{
    GHashTable *classes = arena_table(setup->arena, g_str_hash, g_str_equal);
    /* From the top, the search would go through the whole machine. */
    if (setup->project == NULL || g_str_equal(setup->project, "/")) {
        return classes;
    }
    g_autoptr(GPtrArray) paths = tree_list(setup->project);
    g_autoptr(GRegex) source = g_regex_new(SOURCE_FILE, G_REGEX_RAW, 0, NULL);
    for (unsigned i = 0; i < paths->len; i++) {
        if (g_regex_match(source, paths->pdata[i], 0, NULL)) {
            index_file(classes, setup->arena,
                       arena_path(setup->arena, setup->project, paths->pdata[i]));
        }
    }
    return classes;
}

static void tidy(const RuntimeSetup *setup, Profile *profile)
{
    GHashTable *classes = index_classes(setup);
    g_autofree const char **files = g_new0(const char *, profile->function_count + 1);
    bool has_source = false;
    for (FunctionId id = 0; id < profile->function_count; id++) {
        g_autofree char *outermost =
            text_find("^([^$]+?)(?:\\$.*|\\.[^.]+)$", profile->functions[id].normalized);
        files[id] = profile_text(profile, g_hash_table_lookup(classes, outermost ?: ""));
        has_source |= files[id] != NULL;
    }
    for (FunctionId id = 0; has_source && id < profile->function_count; id++) {
        Function *function = &profile->functions[id];
        function->file = files[id] ?: function->file;
        g_autofree char *package = text_find("^((?:[a-z]\\w*\\.){1,2})", function->normalized);
        g_autofree char *library = g_strdup_printf("[%s*]", package ?: "");
        function->module = files[id] != NULL ? function->module : profile_text(profile, library);
    }
    for (LineId id = 0; id < profile->lines->len; id++) {
        CodeLine *line = &g_array_index(profile->lines, CodeLine, id);
        line->file = files[line->function] ?: line->file;
    }
}

const Runtime jvm_runtime = {
    .name = "Java",
    .commands = "\\b(javac?|mvnw?|gradlew?|kotlinc?|sbt)\\b",
    .most_hertz = MS_PER_SECOND,
    .advice =
        "It must be version 11 or later with its Flight Recorder, get JAVA_TOOL_OPTIONS, and "
        "not end by SIGKILL or halt(). With --pid, it needs the JDK's jcmd and the same user.",
    .sources = SOURCE_FILE,
    .tips = "boxing, streams and string concatenation in a loop, collections without a capacity, "
            "patterns compiled for each call, and calls with many receiver types",
    .owns = owns,
    .prepare = prepare,
    .attach = attach,
    .sample = await_recorder,
    .detach = detach,
    .suffix = ".jfr",
    .starting_ns = starting_ns,
    .tidy = tidy,
    .collectors = "^(GC Thread|G1 |VM Thread|Z[A-Z]|Shenandoah|ParGC)",
    .helpers = "^(C[12] Compiler|JFR |JVMCI|Sweeper|Service Thread|VM Periodic|Attach Listener)",
};
