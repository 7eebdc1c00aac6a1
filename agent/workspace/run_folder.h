/* Where one program runs: the commit's files, the build's outputs and the fixtures, as they were
 * before any run, with an empty TMPDIR beside them. */
#pragma once

#include "proto/task.pb-c.h"
#include "run/sandbox/sandbox.h"
#include "run/server/port.h"
#include "workspace/work_folder.h"

typedef struct {
    char *binary; /* absolute, like the others, and valid only on the stage; or "" */
    char *folder; /* the config's, where commands run */
    GStrv libraries;
    GStrv env;       /* with benchmark.env, and the program's own libraries first */
    GStrv variables; /* or NULL: the tunings', which only the program gets, over `env` */
    Port port;       /* with benchmark.service, a new one each time that it enters the stage */
} RunPlace;

typedef struct RunFolder RunFolder;

/* Programs that take turns get different slots, which saves copying. */
RunFolder *run_folder_new(WorkFolder *work, const Pb__Config *config, const Pb__Program *program,
                          char *const *env, unsigned slot, GError **error);
void run_folder_free(RunFolder *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunFolder, run_folder_free)

const RunPlace *run_folder_place(const RunFolder *run);

/* From the next run on, the files in `folder` replace the build's. It is borrowed. */
void run_folder_set_layout(RunFolder *run, const char *folder);

/* Undoes all that earlier runs did to the folder, removes `behavior.files`, and puts it on the
 * stage, until run_folder_leave or run_folder_free. */
bool run_folder_enter(RunFolder *run, GError **error);
bool run_folder_leave(RunFolder *run, GError **error);

/* Puts it back on the stage as it is. A sandbox keeps seeing it while it is away. */
bool run_folder_return(RunFolder *run, GError **error);

/* What {binary} must stand for, so that `program` starts with the build's preload and variables.
 * That is `program` itself if there are none. */
char *run_folder_launcher(const RunFolder *run, const char *program);

/* After a run: ERROR_INPUT if it has bypassed the launcher, or the whole build. */
bool run_folder_check_launch(RunFolder *run, GError **error);

/* Moves the binary and the libraries to real paths that profilers find symbols at: uftrace cuts a
 * path at white space, and perf takes any that starts with /tmp/perf- for a JIT's map. Links keep
 * every old path valid. Lasts until the folder leaves the stage. */
bool run_folder_suit_profilers(RunFolder *run, const Sandbox *sandbox, GError **error);
