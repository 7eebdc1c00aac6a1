/* Color codes, and the other codes that programs send to a terminal, within a line. */
#pragma once

#include "base/text/span.h"

/* The text itself if it has none, or else a copy without them in `buffer`. */
Span colors_strip(Span text, GString *buffer);

bool colors_are_in(Span text);
