/* A program writes its PGO profile when it exits, so a server that just dies of its stop signal
 * writes none. For the training run alone, a preloaded library makes it exit instead. */
#pragma once

#include "tasks/attempt.h"

/* A script that starts `binary` so; or `binary` itself, if there is no server or the library
 * cannot be compiled. The arena owns it. */
const char *stop_handler_wrap(const Attempt *attempt, const char *binary);
