#include "base/stream.h"
#include "fuzz.h"

enum {
    LONGEST_LINE = 64,
    ENOUGH_BYTES = 1 << 22,
};

FUZZ_TARGET(data, size)
{
    g_autoptr(InStream) input = stream_of_span((Span){data, data + size});
    stream_expect_text(input);
    bool may_go_on = true;
    size_t taken = 0;
    for (Span lines;
         taken < ENOUGH_BYTES && !span_is_empty(lines = stream_take_lines(input, LONGEST_LINE));) {
        g_assert(may_go_on);
        may_go_on = span_ends_with(lines, "\n") || span_length(lines) > LONGEST_LINE;
        taken += span_length(lines);
    }
    GError *error = NULL;
    if (!stream_check(input, &error)) {
        stream_blame_encoding(input, &error);
    }
    fuzz_check(error == NULL, &error);
}
