#include "base/text/encoding.h"

/* Without a BOM, every other byte of Latin text is 0. */
static bool has_zeros_at(Span start, size_t first)
{
    const guchar *bytes = (const guchar *)start.start;
    return span_length(start) >= 4 && bytes[first] == 0 && bytes[first + 2] == 0 &&
           bytes[1 - first] > '\b' && bytes[3 - first] > '\b';
}

const char *encoding_of_wide_text(Span start)
{
    if (span_starts_with(start, "\xfe\xff") || has_zeros_at(start, 0)) {
        return "UTF-16BE";
    }
    return span_starts_with(start, "\xff\xfe") || has_zeros_at(start, 1) ? "UTF-16LE" : NULL;
}
