/* The end of a session's summary: the commands that lead on from it. Private to report/. */
#pragma once

#include "report/columns.h"

void session_write_next(const json_t *session, GString *out);
