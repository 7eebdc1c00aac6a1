/* Shows where two outputs part. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* One printable line: "at line 3: expected 'a', got 'b'", or for binary data "at byte 16: expected
 * 00 ff, got 00 fe". `cut` says that `expected` is only a beginning. NULL if nothing differs. */
char *difference_describe(GBytes *expected, bool cut, GBytes *actual);
