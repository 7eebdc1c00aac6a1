/* The sandboxes of one task, one after another, and what its commands did outside their folder. */
#pragma once

#include "tasks/attempt.h"

/* Borrows the attempt, which must have its work folder, runner and environment. */
Confinement *confinement_new(const Attempt *attempt);
void confinement_free(Confinement *confinement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Confinement, confinement_free)

/* Gives the runner's next commands a fresh view of the host, with what is on the stage now. */
bool confinement_enter(Confinement *confinement, Pb__Activity activity, GError **error);

/* As that, for a build, unless the last one still shows the stage. */
bool confinement_ensure(Confinement *confinement, GError **error);

/* Ends the sandbox, if there is one, and notes what was written in it. */
void confinement_leave(Confinement *confinement);

/* Sets the present sandbox aside with its commands, and takes up the one that was set aside, if
 * any. Each has a runner; the attempt's is that of the first. A task must end on that one, and
 * leave the other. */
void confinement_swap(Confinement *confinement);
Runner *confinement_runner(const Confinement *confinement);

/* A clause on why two runs in sandboxes could still meet, or NULL. */
const char *confinement_find_sharing(const Confinement *confinement);

/* The present one; NULL if there is none, as with `sandbox: off`. */
const Sandbox *confinement_sandbox(const Confinement *confinement);

/* After the baseline's commands: whether they wrote where their sandbox did not let them. The next
 * one will, so they must be repeated. */
bool confinement_widen(Confinement *confinement);

/* Puts footprints and needs into the task's result, and explains a `failure` (or NULL) that the
 * sandbox may have caused. */
void confinement_report(Confinement *confinement, GError *failure);

/* Of a watch task's run. */
Pb__Footprint *confinement_footprint(Confinement *confinement);
