#include "cli/setup/checkup.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text/units.h"
#include "capture/kind.h"
#include "capture/kinds/cpu.h"
#include "capture/profilers/hooks.h"
#include "capture/profilers/uftrace.h"
#include "capture/runtimes/runtime.h"
#include "profile/elf_file.h"
#include "project/prerequisites.h"
#include "run/process/procfs.h"

#include <string.h>
#include <sys/syscall.h>

#define PROBE_TIMEOUT_NS (120 * NS_PER_SECOND)

#define WRITE_C_PROBE                                                                              \
    "echo 'int puts(const char *); int main(void) { return puts(\"\") < 0; }' > probe.c && "

enum {
    STARTUP_FUNCTIONS = 3, /* that the linker adds to a program, whatever its flags */
    MOSTLY_PCT = 90,
};

static bool is_installed(const char *program)
{
    g_autofree char *name =
        g_strndup(program, g_path_is_absolute(program) ? strlen(program) : strcspn(program, " "));
    g_autofree char *path = g_find_program_in_path(name);
    return path != NULL;
}

static const char *in_scratch(const Checkup *checkup, const char *name)
{
    return arena_printf(checkup->arena, "%s/%s", checkup->scratch, name);
}

/* Runs a shell line in the scratch folder. */
static bool probe(const Checkup *checkup, const char *what, const char *line, GError **error)
{
    const Job job = {.line = line, .folder = checkup->scratch, .timeout_ns = PROBE_TIMEOUT_NS};
    g_auto(JobResult) result = {0};
    return runner_run(checkup->runner, &job, &result, error) &&
           (job_succeeded(&result) ||
            error_set(error, ERROR_FAILED, "%s %s%s%s", what, result.ending,
                      *result.tail != '\0' ? ":\n" : "", result.tail));
}

/* Notes why a check is left out, if it is. */
static bool can_check(Checkup *checkup, const char *check, const char *program)
{
    if (checkup->scratch == NULL) {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "not checked, for lack of a usable home");
        return false;
    }
    if (!is_installed(program)) {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "not checked, since there is no %s",
                    program);
        return false;
    }
    return true;
}

void checkup_tools(Checkup *checkup)
{
    g_autoptr(GArray) tools = prerequisites_survey(checkup->file);
    for (unsigned i = 0; i < tools->len; i++) {
        const Prerequisite *tool = &g_array_index(tools, Prerequisite, i);
        const char *name = arena_text(checkup->arena, tool->name);
        if (tool->path != NULL) {
            checkup_add(checkup, name, FINDING_OK, NULL, "%s", tool->path);
        } else {
            checkup_add(checkup, name, tool->required ? FINDING_FAILED : FINDING_WARNING,
                        arena_keep(checkup->arena, prerequisite_fix(tool), g_free),
                        "is missing; it %s", tool->purpose);
        }
    }
}

/* Records a program in the scratch folder, as a trace task would. */
static bool record_probe(const Checkup *checkup, const char *name, GError **error)
{
    g_autoptr(GHashTable) unhooked = g_hash_table_new(g_str_hash, g_str_equal);
    const UftraceSetup setup = {.tool = spawn_tool("uftrace", NULL),
                                .binary = in_scratch(checkup, name),
                                .libraries = (char *const[]){NULL},
                                .folder = in_scratch(checkup, "recordings"),
                                .unhooked = unhooked};
    return uftrace_prepare(&setup, in_scratch(checkup, "record"), unhooked, error) &&
           probe(checkup, "uftrace", "./record", error) &&
           (uftrace_recorded_bytes(setup.folder) > 0 ||
            error_set(error, ERROR_FAILED, "uftrace recorded no calls"));
}

typedef struct {
    const char *check;
    const char *compiler;
    const char *build; /* a shell line that makes "traced" */
    const char *fix;   /* if that fails */
} Toolchain;

static void check_tracing(Checkup *checkup, const Toolchain *toolchain)
{
    if (!can_check(checkup, toolchain->check, toolchain->compiler) ||
        !can_check(checkup, toolchain->check, spawn_tool("uftrace", NULL))) {
        return;
    }
    g_autoptr(GError) error = NULL;
    if (!probe(checkup, toolchain->compiler, toolchain->build, &error)) {
        checkup_add(checkup, toolchain->check, FINDING_WARNING, toolchain->fix, "%s",
                    error->message);
    } else if (!hooks_are_called(in_scratch(checkup, "traced"))) {
        checkup_add(checkup, toolchain->check, FINDING_WARNING, toolchain->fix,
                    "%s added no hooks for uftrace", toolchain->compiler);
    } else if (!record_probe(checkup, "traced", &error)) {
        checkup_add(checkup, toolchain->check, FINDING_WARNING,
                    "reinstall uftrace, and check that /dev/shm is writable; until then, sessions "
                    "have no profile",
                    "%s", error->message);
    } else {
        checkup_add(checkup, toolchain->check, FINDING_OK, NULL,
                    "%s instruments a program, and uftrace records it", toolchain->compiler);
    }
}

static void count_call(void *count, const Call *call)
{
    g_auto(Fd) memory = procfs_open_memory(call->thread);
    *(unsigned *)count += memory >= 0;
}

/* Whether a command's calls, and the names that they give, can be seen. */
static void check_watching(Checkup *checkup, const Sandbox *sandbox)
{
    unsigned seen = 0;
    GArray *traps = arena_vector(checkup->arena, sizeof(Trap));
    g_array_append_vals(traps, &(Trap){.number = SYS_openat}, 1);
    Interceptor *interceptor = interceptor_new(traps, count_call, &seen);
    runner_confine(checkup->runner, sandbox, interceptor);
    g_auto(JobResult) result = {0};
    runner_run(checkup->runner, &(Job){.line = "true", .folder = "/"}, &result, NULL);
    runner_confine(checkup->runner, NULL, NULL);
    interceptor_free(interceptor);
    if (seen > 0) {
        checkup_add(checkup, "watching", FINDING_OK, NULL, "seccomp shows what a run reaches");
    } else {
        checkup_add(checkup, "watching", FINDING_WARNING,
                    "allow seccomp, and set kernel.yama.ptrace_scope below 3",
                    "no run can be watched, so every gain will be held for you to accept");
    }
}

static void check_sandbox(Checkup *checkup)
{
    static const char check[] = "sandbox";
    const Pb__Sandbox *settings = checkup->file != NULL ? checkup->file->config->sandbox : NULL;
    const bool is_off = settings != NULL && settings->off;
    g_autoptr(GError) error = NULL;
    g_autoptr(Sandbox) sandbox =
        is_off ? NULL : sandbox_new(&(SandboxSpec){.home = g_get_home_dir()}, &error);
    if (is_off) {
        checkup_add(checkup, check, FINDING_WARNING, "remove `sandbox: off` from perfctl.yaml",
                    "off, so a patch's build and runs can harm this host");
    } else if (sandbox == NULL) {
        checkup_add(checkup, check, FINDING_FAILED, sandbox_advice(), "%s", error->message);
    } else {
        checkup_add(checkup, check, FINDING_OK, NULL,
                    "namespaces confine commands, and overlays take what they write");
    }
    check_watching(checkup, sandbox);
}

static const char *sampling_fix(void)
{
    if (files_read_setting("/proc/sys/kernel/perf_event_paranoid", 0) > 2) {
        return "sudo sysctl kernel.perf_event_paranoid=2";
    }
    return "in a container, allow perf_event_open (docker run --cap-add PERFMON); elsewhere, "
           "install the perf of the running kernel";
}

/* Samples a busy shell, as a session samples the measurement build. */
static Profile *sample_probe(const Checkup *checkup, GError **error)
{
    CaptureRequest request = {
        .command = ARGV("/bin/sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"),
        .frequency = 997, /* that takes a fast CPU some 15 ms */
        .is_unattended = true};
    g_auto(Capture) capture = capture_new(&request, checkup->scratch, -1);
    return cpu_kind.plan(&(PlainRun){.has_symbols = true}, &request, error) &&
                   capture_record(&cpu_kind, &capture, error)
               ? capture_read(&cpu_kind, capture.folder, cpu_kind.views, error)
               : NULL;
}

static void check_sampling(Checkup *checkup)
{
    static const char check[] = "perf permissions";
    if (!can_check(checkup, check, spawn_tool("perf", NULL))) {
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) samples = sample_probe(checkup, &error);
    if (samples == NULL) {
        checkup_add(checkup, check, FINDING_WARNING, sampling_fix(),
                    "traces cannot be checked against samples: %s", error->message);
    } else if (!cpu_misses_kernel(samples)) {
        checkup_add(checkup, check, FINDING_OK, NULL,
                    "samples programs and their time in the kernel");
    } else {
        checkup_add(checkup, check, FINDING_OK,
                    "to see time in the kernel too, sudo sysctl kernel.perf_event_paranoid=1",
                    "samples programs");
    }
}

/* The project's program if it has been built, or else NULL. */
static const char *built_program(const Checkup *checkup)
{
    if (checkup->file == NULL) {
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(checkup->file->path);
    const char *path =
        arena_printf(checkup->arena, "%s/%s", folder, checkup->file->config->build->binary);
    g_autoptr(ElfFile) file = elf_file_open(path);
    return file != NULL ? path : NULL;
}

/* Counts the functions in a file's unwind tables, and those whose frame hangs on a register. */
static bool count_frames(const char *path, int *functions, int *framed, GError **error)
{
    static const char line[] =
        "readelf --debug-dump=frames,no-follow-links -- \"$1\" | awk '/ FDE / { n++; new = 1 } "
        "new && /def_cfa_register/ { framed++; new = 0 } "
        "END { print n + 0, framed + 0 }'";
    g_autofree char *counts =
        process_text(&(Process){.argv = ARGV("sh", "-c", line, "sh", path)}, error);
    char *second = NULL;
    *functions = counts != NULL ? (int)g_ascii_strtoll(counts, &second, 10) : 0;
    *framed = counts != NULL ? (int)g_ascii_strtoll(second, NULL, 10) : 0;
    return counts != NULL;
}

static void judge_frames(Checkup *checkup, const char *check, const char *subject, int functions,
                         int framed)
{
    if (functions <= 0) {
        checkup_add(checkup, check, FINDING_WARNING,
                    "build without -fno-asynchronous-unwind-tables",
                    "%s has no unwind tables, so sampled stacks will be cut short", subject);
    } else if (100 * (int64_t)framed >= MOSTLY_PCT * (int64_t)functions) {
        checkup_add(checkup, check, FINDING_OK, NULL, "%s keeps them", subject);
    } else {
        checkup_add(
            checkup, check, FINDING_NOTE,
            "for your own `perf record -g`, build with -fno-omit-frame-pointer (Rust: "
            "-Cforce-frame-pointers=yes)",
            "%s keeps them in %d%% of its functions; sessions use its unwind tables instead",
            subject, (int)(100 * (int64_t)framed / functions));
    }
}

/* NULL for a project of C or its kin. */
static const Runtime *find_runtime(const Checkup *checkup, const char *program)
{
    if (program != NULL || checkup->file == NULL) {
        return program != NULL ? runtime_of_module(program) : NULL;
    }
    const Pb__Config *config = checkup->file->config;
    const Pb__Benchmark *benchmark = config->benchmark;
    const char *run = benchmark->service != NULL ? benchmark->service->command : benchmark->run;
    const char *build = config->build->command;
    return runtime_of_command(build != NULL && *build != '\0' ? build : run);
}

static void check_frame_pointers(Checkup *checkup)
{
    static const char check[] = "frame pointers";
#ifndef __x86_64__
    checkup_add(checkup, check, FINDING_NOTE, NULL, "checked only on x86-64");
    return;
#endif
    const char *program = built_program(checkup);
    const Runtime *runtime = find_runtime(checkup, program);
    if (runtime != NULL) {
        checkup_add(checkup, check, FINDING_OK, NULL, "%s's stacks need no flag", runtime->name);
        return;
    }
    if (!can_check(checkup, check, "readelf") ||
        (program == NULL && !can_check(checkup, check, spawn_tool("cc", NULL)))) {
        return;
    }
    g_autoptr(GError) error = NULL;
    int functions = 0;
    int framed = 0;
    if ((program == NULL && !probe(checkup, "the compiler",
                                   WRITE_C_PROBE "${CC:-cc} -O2 $CFLAGS -c probe.c", &error)) ||
        !count_frames(program ?: in_scratch(checkup, "probe.o"), &functions, &framed, &error)) {
        checkup_add(checkup, check, FINDING_NOTE, NULL, "not checked: %s", error->message);
    } else if (program != NULL) {
        judge_frames(checkup, check, checkup->file->config->build->binary,
                     functions - STARTUP_FUNCTIONS, framed);
    } else {
        judge_frames(checkup, check, "a build with -O2", functions, framed);
    }
}

void checkup_probes(Checkup *checkup)
{
    g_autofree char *install = prerequisites_install_command("build-essential");
    check_tracing(checkup, &(Toolchain){"C tracing", spawn_tool("cc", NULL),
                                        WRITE_C_PROBE "${CC:-cc} -O2 -g -pg probe.c -o traced",
                                        arena_text(checkup->arena, install)});
    check_tracing(
        checkup,
        &(Toolchain){"Rust tracing", "rustc",
                     "echo 'fn main() {}' > probe.rs && "
                     "RUSTC_BOOTSTRAP=1 rustc -Zinstrument-mcount probe.rs -o traced",
                     "for Rust projects, `rustup default stable`, or install Debian's cargo-web"});
    check_sampling(checkup);
    check_sandbox(checkup);
    check_frame_pointers(checkup);
}
