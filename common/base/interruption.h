/* Lets a command clean up after Ctrl-C. */
#pragma once

#include "base/files.h"

/* From here on, Ctrl-C and SIGTERM only make the descriptor readable. */
Fd interruption_catch(void);
