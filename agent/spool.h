/* The one result that the controller has not acknowledged, kept in the state folder through
 * crashes. Trouble here is only logged: at worst the task is run again. */
#pragma once

#include "wire/message.h"

void spool_save(const char *folder, const Pb__TaskResult *result);

/* NULL if there is none. Free it with message_free. */
Pb__TaskResult *spool_load(const char *folder);

void spool_drop(const char *folder);
