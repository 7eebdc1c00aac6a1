/* A private agent state, and shorthands that run real tasks in it. */
#pragma once

#include "base/process.h"
#include "base/text/units.h"
#include "blob/archive.h"
#include "tasks/task.h"
#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>

/* Names and contents in turn. A content that starts with "#!" is executable. */
#define FILES ARGV

#define LAB_TEST(name)                                                                             \
    static void name##_in(Lab *lab);                                                               \
    TEST(name)                                                                                     \
    {                                                                                              \
        g_autoptr(Lab) lab = lab_new();                                                            \
        name##_in(lab);                                                                            \
    }                                                                                              \
    static void name##_in(Lab *lab)

#define LAB_TIMEOUT_NS (100 * NS_PER_SECOND)

/* For a message that is initialized field by field. */
#define LAB_BASE(name) .base = PROTOBUF_C_MESSAGE_INIT(&pb__##name##__descriptor)

typedef struct {
    Scratch *root; /* $LAB to the tasks' commands, which may write there */
    const char *state;
    Arena *arena;
    BlobStore *blobs;
    Pb__Config *config; /* `make` builds `app`, whose output is its digest */
    GStrv env;
    Fd cancel;
    const char *cpus;
    const char *log; /* of the last task */
} Lab;

static inline char *lab_path(Lab *lab, const char *name)
{
    return arena_printf(lab->arena, "%s/%s", lab->root, name);
}

static inline Pb__Config *lab_config(Arena *arena)
{
    Pb__Config *config = arena_value(arena, Pb__Config, PB__CONFIG__INIT);
    config->name = "lab";
    config->folder = "";
    config->build = arena_value(arena, Pb__Build, PB__BUILD__INIT);
    config->build->command = "make";
    config->build->binary = "app";
    config->build->timeout_ns = LAB_TIMEOUT_NS;
    config->benchmark = arena_value(arena, Pb__Benchmark, PB__BENCHMARK__INIT);
    config->benchmark->run = config->benchmark->trace_run = "{binary}";
    config->benchmark->metric = "wall";
    config->behavior = arena_value(arena, Pb__Behavior, PB__BEHAVIOR__INIT);
    config->behavior->digest = "says (.*)";
    config->trace = arena_value(arena, Pb__Trace, PB__TRACE__INIT);
    config->trace->max_bytes = 1 << 28;
    config->decision = arena_value(arena, Pb__Decision, PB__DECISION__INIT);
    return config;
}

static inline void lab_setenv(Lab *lab, const char *name, const char *value)
{
    lab->env = g_environ_setenv(lab->env, name, value, true);
}

static inline Lab *lab_new(void)
{
    Lab *lab = g_new0(Lab, 1);
    lab->root = scratch_new(g_get_tmp_dir(), NULL);
    lab->arena = arena_new();
    lab->state = lab_path(lab, "state");
    lab->blobs = blob_store_open(lab_path(lab, "blobs"), NULL);
    lab->config = lab_config(lab->arena);
    lab->env = g_get_environ();
    lab->cancel = eventfd(0, EFD_CLOEXEC);
    lab_setenv(lab, "LAB", lab->root);
    lab_setenv(lab, "PERFCTL_SAMPLES", "400");
    lab->config->sandbox = arena_value(lab->arena, Pb__Sandbox, PB__SANDBOX__INIT);
    lab->config->sandbox->writable = &lab->root;
    lab->config->sandbox->n_writable = 1;
    return lab;
}

static inline void lab_free(Lab *lab)
{
    fd_close(&lab->cancel);
    g_strfreev(lab->env);
    blob_store_free(lab->blobs);
    arena_free(lab->arena);
    scratch_free(lab->root);
    g_free(lab);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lab, lab_free)

/* A list of one, for a repeated field. */
static inline void *lab_list(Lab *lab, void *only)
{
    return arena_keep(lab->arena, g_memdup2(&only, sizeof only), g_free);
}

/* A file under $LAB; "" if it is missing. */
static inline const char *lab_read(Lab *lab, const char *name)
{
    char *text = NULL;
    g_file_get_contents(lab_path(lab, name), &text, NULL, NULL);
    return arena_keep(lab->arena, text, g_free) ?: "";
}

static inline char *lab_pack(Lab *lab, const char *const *files)
{
    g_autoptr(Scratch) folder = scratch_new(lab->root, NULL);
    for (; *files != NULL; files += 2) {
        g_autofree char *path = g_build_filename(folder, files[0], NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        int mode = g_str_has_prefix(files[1], "#!") ? 0755 : 0644;
        assert_true(files_make_folder(parent, 0755, NULL));
        assert_true(
            g_file_set_contents_full(path, files[1], -1, G_FILE_SET_CONTENTS_NONE, mode, NULL));
    }
    return arena_keep(lab->arena, blob_pack_folder(lab->blobs, folder, NULL), g_free);
}

static inline Pb__Source *lab_commit(Lab *lab, const char *const *files)
{
    Pb__Source *source = arena_value(lab->arena, Pb__Source, PB__SOURCE__INIT);
    source->commit = source->tree = lab_pack(lab, files);
    return source;
}

static inline Pb__Source *lab_patch(Lab *lab, const Pb__Source *base, const char *const *files)
{
    Pb__Source *source = arena_value(lab->arena, Pb__Source, PB__SOURCE__INIT);
    source->tree = base->tree;
    source->commit = source->changes = lab_pack(lab, files);
    return source;
}

static inline Pb__TaskResult *lab_run(Lab *lab, Pb__Task task)
{
    g_autoptr(GString) env = g_string_new(NULL);
    for (char **entry = lab->env; *entry != NULL; entry++) {
        g_string_append_len(env, *entry, (gssize)strlen(*entry) + 1);
    }
    task.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__task__descriptor);
    task.config = lab->config;
    task.has_environment = true;
    task.environment = (ProtobufCBinaryData){env->len, (uint8_t *)env->str};
    g_auto(Fd) log = open(lab_path(lab, "log"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    TaskContext context = {.task = &task,
                           .blobs = lab->blobs,
                           .state_folder = lab->state,
                           .arena = lab->arena,
                           .log_fd = log,
                           .cancel_fd = lab->cancel,
                           .cpus = lab->cpus};
    Pb__TaskResult *result = arena_array(lab->arena, Pb__TaskResult, 1);
    task_run(&context, result);
    lab->log = lab_read(lab, "log");
    assert_true(protobuf_c_message_check(&result->base));
    return result;
}

static inline Pb__TaskResult *lab_passed(Lab *lab, Pb__TaskResult *result)
{
    if (result->failure != NULL || result->canceled) {
        fputs(lab->log, stderr);
        fail_msg("the task did not succeed");
    }
    return result;
}

/* The failure's detail. */
static inline const char *lab_failed(Lab *lab, const Pb__TaskResult *result, Pb__Failure__Kind kind)
{
    if (result->failure == NULL || result->failure->kind != kind) {
        fputs(lab->log, stderr);
        fail_msg("the task did not fail with kind %d", kind);
        return "";
    }
    ProtobufCBinaryData detail = result->failure->detail;
    return arena_printf(lab->arena, "%.*s", (int)detail.len, detail.data);
}

static inline Pb__TaskResult *lab_try_build(Lab *lab, Pb__Source *source, Pb__Source *parent,
                                            Pb__BuildTask__Variant variant)
{
    Pb__BuildTask build = PB__BUILD_TASK__INIT;
    build.source = source;
    build.parent = parent;
    build.variant = variant;
    return lab_run(lab, (Pb__Task){.kind_case = PB__TASK__KIND_BUILD, .build = &build});
}

static inline Pb__BuildResult *lab_build(Lab *lab, Pb__Source *source, Pb__Source *parent)
{
    return lab_passed(lab, lab_try_build(lab, source, parent, PB__BUILD_TASK__VARIANT__MEASURE))
        ->build;
}

static inline Pb__BuildResult *lab_build_traced(Lab *lab, Pb__Source *source)
{
    return lab_passed(lab, lab_try_build(lab, source, NULL, PB__BUILD_TASK__VARIANT__TRACE))->build;
}

static inline Pb__Program *lab_program(Lab *lab, Pb__Source *source, const Pb__BuildResult *build)
{
    Pb__Program *program = arena_value(lab->arena, Pb__Program, PB__PROGRAM__INIT);
    program->source = source;
    program->outputs = build->outputs;
    return program;
}

/* A task of so many rounds; `candidate` may be NULL. */
static inline Pb__MeasureTask *lab_rounds(Lab *lab, Pb__Program *baseline, Pb__Program *candidate,
                                          unsigned rounds)
{
    Pb__MeasureTask *task = arena_value(lab->arena, Pb__MeasureTask, PB__MEASURE_TASK__INIT);
    task->sides = arena_array(lab->arena, Pb__Program *, 2);
    task->sides[0] = baseline;
    task->sides[1] = candidate;
    task->n_sides = candidate != NULL ? 2 : 1;
    task->min_rounds = task->max_rounds = rounds;
    task->timeout_ns = LAB_TIMEOUT_NS;
    return task;
}

static inline Pb__TaskResult *lab_measure(Lab *lab, Pb__MeasureTask *measure)
{
    return lab_run(lab, (Pb__Task){.kind_case = PB__TASK__KIND_MEASURE, .measure = measure});
}

/* What one run of the build prints after "says". */
static inline const char *lab_says(Lab *lab, Pb__Source *source, const Pb__BuildResult *build)
{
    Pb__MeasureTask *task = lab_rounds(lab, lab_program(lab, source, build), NULL, 1);
    ProtobufCBinaryData said =
        lab_passed(lab, lab_measure(lab, task))->measure->observed[0]->excerpt;
    return g_strchomp(arena_printf(lab->arena, "%.*s", (int)said.len, said.data));
}

static inline void lab_needs(const char *tool)
{
    g_autofree char *path = g_find_program_in_path(tool);
    if (path == NULL) {
        print_message("needs %s\n", tool);
        skip();
    }
}
