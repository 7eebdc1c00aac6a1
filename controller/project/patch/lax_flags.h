/* Compiler options that buy speed with exactness or safety, which no digest may show. */
#pragma once

#include "project/git/mirror.h"

/* Those that `to` has more often than `from`, with commas between them; "" if there is none. */
char *lax_flags_added(const Mirror *mirror, const char *from, const char *to, GError **error);
