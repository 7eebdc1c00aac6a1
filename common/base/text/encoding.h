/* How a file's start tells its encoding. */
#pragma once

#include "base/text/span.h"

#define ENCODING_BOM "\xef\xbb\xbf"

/* "UTF-16LE" or "UTF-16BE", or NULL for text of single bytes. */
const char *encoding_of_wide_text(Span start);
