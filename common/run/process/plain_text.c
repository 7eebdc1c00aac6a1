#include "run/process/plain_text.h"

#include <string.h>

enum {
    ESCAPE = 0x1b
};

static PlainState after_escape(unsigned char byte)
{
    if (byte == '[') {
        return PLAIN_IN_CONTROL;
    }
    if (byte == ']') {
        return PLAIN_IN_TITLE;
    }
    return byte >= ' ' && byte <= '/' ? PLAIN_AFTER_ESCAPE : PLAIN_TEXT;
}

/* A line end also ends an unfinished code, so that a stray ESC hides one line at most. */
static PlainState take_byte(GString *text, PlainState state, unsigned char byte)
{
    if (byte == '\r' || byte == '\n') {
        if (state != PLAIN_AFTER_CR) {
            g_string_append_c(text, '\n');
        }
        return byte == '\r' ? PLAIN_AFTER_CR : PLAIN_TEXT;
    }
    if (byte == ESCAPE) {
        return PLAIN_AFTER_ESCAPE;
    }
    switch (state) {
    case PLAIN_AFTER_ESCAPE:
        return after_escape(byte);
    case PLAIN_IN_CONTROL:
        return byte >= ' ' && byte <= '?' ? PLAIN_IN_CONTROL : PLAIN_TEXT;
    case PLAIN_IN_TITLE:
        return byte == '\a' ? PLAIN_TEXT : PLAIN_IN_TITLE;
    default:
        g_string_append_c(text, (char)byte);
        return PLAIN_TEXT;
    }
}

void plain_text_append(GString *text, PlainState *state, const char *data, size_t length)
{
    if (*state == PLAIN_TEXT && memchr(data, ESCAPE, length) == NULL &&
        memchr(data, '\r', length) == NULL) {
        g_string_append_len(text, data, (gssize)length);
        return;
    }
    for (size_t i = 0; i < length; i++) {
        *state = take_byte(text, *state, (unsigned char)data[i]);
    }
}
