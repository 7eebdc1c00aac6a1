#include "tasks/measure/difference.h"

#include "base/text/text.h"

#include <string.h>

enum {
    CONTEXT_BYTES = 70, /* of a line, on either side of the difference */
    SHOWN_BINARY_BYTES = 8,
};

typedef struct {
    const char *data;
    size_t length;
} Output;

static Output output_of(GBytes *bytes)
{
    return (Output){g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes)};
}

static bool is_binary(Output output, size_t at)
{
    return memchr(output.data, '\0', MIN(output.length, at + CONTEXT_BYTES)) != NULL;
}

static char *show_bytes(Output output, size_t at)
{
    GString *text = g_string_new(at == output.length ? "the end" : NULL);
    for (size_t i = at; i < MIN(output.length, at + SHOWN_BINARY_BYTES); i++) {
        g_string_append_printf(text, "%s%02x", i > at ? " " : "", (unsigned char)output.data[i]);
    }
    return g_string_free(text, false);
}

static char *show_line(Output output, size_t line_start, size_t at)
{
    if (line_start == output.length) {
        return g_strdup("the end");
    }
    size_t start = at - MIN(at - line_start, CONTEXT_BYTES);
    size_t end = at;
    while (end < MIN(output.length, at + CONTEXT_BYTES) && output.data[end] != '\n') {
        end++;
    }
    g_autofree char *text = text_printable(output.data + start, (gssize)(end - start));
    return g_strdup_printf("'%s%s%s'", start > line_start ? "..." : "", text,
                           end < output.length && output.data[end] != '\n' ? "..." : "");
}

char *difference_describe(GBytes *expected, bool cut, GBytes *actual)
{
    Output old = output_of(expected);
    Output new = output_of(actual);
    size_t at = 0;
    size_t line = 1;
    size_t line_start = 0;
    for (; at < MIN(old.length, new.length) && old.data[at] == new.data[at]; at++) {
        if (old.data[at] == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    if (at == old.length && (cut || at == new.length)) {
        return NULL;
    }
    bool binary = is_binary(old, at) || is_binary(new, at);
    g_autofree char *before = binary ? show_bytes(old, at) : show_line(old, line_start, at);
    g_autofree char *after = binary ? show_bytes(new, at) : show_line(new, line_start, at);
    return g_strdup_printf("at %s %zu: expected %s, got %s", binary ? "byte" : "line",
                           binary ? at : line, before, after);
}
