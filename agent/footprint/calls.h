/* The system calls by which a run can reach what outlasts it, and what each of them means. */
#pragma once

#include "footprint/ledger.h"

/* Their names, for strace_line. */
char *calls_watched(void);

/* Enters the calls in strace's logs of commands that started in `folder`. False if there is none.
 */
bool calls_enter(Ledger *ledger, const char *const *logs, const char *folder);
