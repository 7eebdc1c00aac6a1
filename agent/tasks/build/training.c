#include "tasks/build/tuned.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text/text.h"
#include "blob/archive.h"
#include "run/benchmark/seed.h"
#include "run/process/shell_line.h"
#include "run/server/service.h"
#include "wire/message.h"
#include "wire/workloads.h"
#include "workspace/tune.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define LIBRARY "libstop-handler.so"

enum {
    TRAINING_SLOT = 0,
};

/* A program writes its PGO profile when it exits, so a server that just dies of its stop signal
 * writes none. For the training run alone, a preloaded library makes it exit instead. */

/* A handler that the program sets later replaces this one. */
static const char SOURCE[] = "#include <signal.h>\n"
                             "#include <stdlib.h>\n"
                             "static void leave(int number) { (void)number; exit(0); }\n"
                             "__attribute__((constructor)) static void install(void)\n"
                             "{\n"
                             "    if (signal(STOP, leave) == SIG_IGN) signal(STOP, SIG_IGN);\n"
                             "}\n";

/* The loader splits LD_PRELOAD at spaces, so the folder goes on its search path. */
static const char SCRIPT[] = "#!/bin/sh\n"
                             "export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}\"%s\n"
                             "export LD_PRELOAD=\"${LD_PRELOAD:+$LD_PRELOAD:}" LIBRARY "\"\n"
                             "exec %s \"$@\"\n";

static bool compile(const Attempt *attempt, const char *folder, int signal_number, GError **error)
{
    const char *source = arena_printf(attempt->arena, "%s/stop.c", folder);
    const Job job = {
        .line = arena_printf(attempt->arena,
                             "\"$(command -v cc || command -v gcc || command -v clang)\" -shared "
                             "-fPIC -DSTOP=%d -o " LIBRARY " stop.c",
                             signal_number),
        .folder = folder,
        .env = attempt->env};
    return files_make_folder(folder, 0755, error) &&
           files_write(source, SOURCE, strlen(SOURCE), 0644, error) &&
           attempt_require(attempt, "the C compiler", job, error);
}

const char *stop_handler_wrap(const Attempt *attempt, const char *binary)
{
    const Pb__Service *service = attempt->config->benchmark->service;
    if (service == NULL) {
        return binary;
    }
    /* A command that stops it is most likely a `kill`. */
    const int signal_number = service_signal(service->stop ?: "TERM") ?: SIGTERM;
    const char *folder = arena_printf(attempt->arena, "%s/stop-handler", attempt->work->tmp);
    const char *path = arena_printf(attempt->arena, "%s/server", folder);
    g_autofree char *quoted_folder = g_shell_quote(folder);
    g_autofree char *quoted_binary = g_shell_quote(binary);
    g_autofree char *script = g_strdup_printf(SCRIPT, quoted_folder, quoted_binary);
    g_autoptr(GError) error = NULL;
    if (!compile(attempt, folder, signal_number, &error) ||
        !files_write(path, script, strlen(script), 0755, &error)) {
        attempt_log(attempt, "# the server must exit by itself to write a profile: %s",
                    error->message);
        return binary;
    }
    return path;
}

const char *training_describe(const Attempt *attempt)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    FOR_EACH_WORKLOAD (workload, attempt->config) {
        g_autoptr(GBytes) packed = message_pack(&workload->base);
        g_checksum_update(hash, g_bytes_get_data(packed, NULL), (gssize)g_bytes_get_size(packed));
    }
    return arena_text(attempt->arena, g_checksum_get_string(hash));
}

static void keep_stdout(void *kept, Stream stream, const char *data, size_t length)
{
    if (stream == STREAM_OUT) {
        g_string_append_len(kept, data, (gssize)length);
    }
}

/* The first group of `pattern` in what a tool prints, or NULL. It runs among the project's files
 * if they are on the stage, where rustup looks for the project's toolchain. */
static char *ask(const Attempt *attempt, const char *tool, const char *option, const char *pattern)
{
    g_autofree char *project = g_build_filename(attempt->work->tree, attempt->config->folder, NULL);
    const char *folder = g_file_test(project, G_FILE_TEST_IS_DIR) ? project : attempt->work->tmp;
    g_autoptr(GString) answer = g_string_new(NULL);
    const Job job = {.argv = ARGV(tool, option),
                     .folder = folder,
                     .env = attempt->env,
                     .timeout_ns = attempt->config->build->timeout_ns,
                     .read_output = keep_stdout,
                     .context = answer};
    return attempt_require(attempt, tool, job, NULL) ? text_find(pattern, answer->str) : NULL;
}

static const char *tool_used(const Attempt *attempt, Compiler compiler)
{
    const GArray *compilations = tune_compilations(attempt->work, attempt->arena);
    for (guint i = compilations->len; i-- > 0;) {
        if (g_array_index(compilations, Compilation, i).compiler == compiler) {
            return g_array_index(compilations, Compilation, i).tool;
        }
    }
    return compiler_names[compiler];
}

/* Where the compiler's own distribution keeps it. */
static char *own_merger(const Attempt *attempt, Compiler compiler, const char *tool)
{
    if (compiler == COMPILER_CLANG) {
        return ask(attempt, tool, "-print-prog-name=llvm-profdata", "^(/.*)");
    }
    g_autofree char *target = ask(attempt, tool, "--print=target-libdir", "^(/.*)/lib");
    return target != NULL ? g_build_filename(target, "bin", "llvm-profdata", NULL) : NULL;
}

char *training_find_merger(const Attempt *attempt, Compiler compiler, GError **error)
{
    const char *tool = tool_used(attempt, compiler);
    g_autofree char *own = own_merger(attempt, compiler, tool);
    if (own != NULL && g_file_test(own, G_FILE_TEST_IS_EXECUTABLE)) {
        return g_steal_pointer(&own);
    }
    /* The format of raw profiles changes with LLVM's version. */
    const bool is_rust = compiler == COMPILER_RUSTC;
    g_autofree char *version =
        ask(attempt, tool, is_rust ? "-vV" : "--version", "(?:LLVM|clang) version:? (\\d+)");
    g_autofree char *numbered = g_strconcat("llvm-profdata-", version, NULL);
    char *found = shell_find_program(numbered, attempt->work->tmp, attempt->env);
    if (found == NULL) {
        error_set(error, ERROR_INPUT,
                  "%s needs the llvm-profdata of its own LLVM; install llvm%s%s%s",
                  compiler_names[compiler], version != NULL ? "-" : "", version ?: "",
                  is_rust ? ", or run `rustup component add llvm-tools`" : "");
    }
    return found;
}

/* Turns LLVM's folder of raw profiles into the one file that its compilers read. */
static bool merge(const Attempt *attempt, Compiler compiler, const char *path, GError **error)
{
    g_autofree char *raw = g_strconcat(path, ".raw", NULL);
    g_autofree char *merger = training_find_merger(attempt, compiler, error);
    if (merger == NULL || !work_folder_move(path, raw, error)) {
        return false;
    }
    g_autofree char *tool = g_shell_quote(merger);
    g_autofree char *line = g_strdup_printf("%s merge -o %s %s.raw", tool, compiler_names[compiler],
                                            compiler_names[compiler]);
    g_autofree char *folder = g_path_get_dirname(path);
    const Job job = {.line = line, .folder = folder, .env = attempt->env};
    return attempt_require(attempt, "llvm-profdata", job, error) && files_remove(raw, error);
}

/* LLVM makes an empty file when the program starts, and fills it when it exits. */
static bool holds_counts(const char *folder)
{
    g_autoptr(GPtrArray) names = tree_list(folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        struct stat status;
        if (stat(path, &status) == 0 && status.st_size > 0) {
            return true;
        }
    }
    return false;
}

static bool finish_profile(const Attempt *attempt, const char *folder, GError **error)
{
    if (!holds_counts(folder)) {
        return task_fail(error, COMMAND,
                         "the training run wrote no profile; a program writes it only if it ends "
                         "by exit() or by returning from main%s",
                         attempt->config->benchmark->service != NULL
                             ? ", so give benchmark.service.stop a clean way to end the server"
                             : ", and is compiled by gcc, clang or rustc");
    }
    for (Compiler compiler = COMPILER_CLANG; compiler <= COMPILER_RUSTC; compiler++) {
        g_autofree char *path = g_build_filename(folder, compiler_names[compiler], NULL);
        if (holds_counts(path) ? !merge(attempt, compiler, path, error)
                               : !files_remove(path, error)) {
            return false;
        }
    }
    return true;
}

/* What `prepare` counts is no part of the workload, so the counts so far wait elsewhere. */
static bool prepare_uncounted(const Attempt *attempt, RunFolder *run, uint64_t timeout_ns,
                              GError **error)
{
    g_autofree char *folder = tune_training_folder(attempt->work);
    g_autofree char *kept = g_strconcat(folder, ".kept", NULL);
    const bool has_counts = g_file_test(folder, G_FILE_TEST_EXISTS);
    return (!has_counts || work_folder_move(folder, kept, error)) &&
           attempt_prepare_run(attempt, run, timeout_ns, error) && files_remove(folder, error) &&
           (!has_counts || work_folder_move(kept, folder, error));
}

static const char *training_name(const Attempt *attempt)
{
    const Pb__Benchmark *benchmark = attempt->config->benchmark;
    if (benchmark->workload != NULL) {
        return arena_printf(attempt->arena, "workloads.%s, run to train PGO,", benchmark->workload);
    }
    return benchmark->train_run != NULL ? "benchmark.train_run, run for PGO,"
                                        : "benchmark.run, run to train PGO,";
}

static bool train(const Attempt *attempt, const Pb__Program *program, uint64_t timeout_ns,
                  GError **error)
{
    const Pb__Benchmark *benchmark = attempt->config->benchmark;
    g_autoptr(RunFolder) run =
        run_folder_new(attempt->work, attempt->config, program, attempt->env, TRAINING_SLOT, error);
    if (run == NULL || !prepare_uncounted(attempt, run, timeout_ns, error)) {
        return false;
    }
    Job job = attempt_workload(attempt, run, benchmark->train_run ?: benchmark->run,
                               stop_handler_wrap(attempt, run_folder_place(run)->binary));
    job.timeout_ns = timeout_ns;
    return attempt_require(attempt, training_name(attempt), job, error);
}

bool training_run(const Attempt *attempt, const Pb__Source *source, const char *outputs,
                  uint64_t timeout_ns, GError **error)
{
    g_autofree char *folder = tune_training_folder(attempt->work);
    g_autofree char *blob = blob_pack_folder(attempt->work->blobs, outputs, error);
    Pb__Program program = PB__PROGRAM__INIT;
    program.source = (Pb__Source *)source;
    program.outputs = blob;
    attempt_progress(attempt, "training %.8s", source->commit);
    /* The build's own tools may have counted too. */
    bool trained = blob != NULL && files_remove(folder, error);
    FOR_EACH_WORKLOAD (workload, attempt->config) {
        const Pb__Config config = workloads_select(attempt->config, workload->workload);
        Attempt own = *attempt;
        own.config = &config;
        own.seed = workload->has_seeds ? SEED_STEADY : 0;
        trained = trained && train(&own, &program, timeout_ns, error);
    }
    return trained && finish_profile(attempt, folder, error);
}
