/* What a trial would find out, as a hash for the memory of rejected patches
 * (store/session/memory.h). Private to dispatch/. */
#pragma once

#include "dispatch/steps/turn.h"

/* Covers the files of the best commit and of `tree`, whatever commits or patches led to them; the
 * config's build, benchmark, behavior and decision; and the compiler settings in the session's
 * environment. */
const char *experiment_name(const Turn *turn, const Mirror *mirror, const char *tree,
                            GError **error);
