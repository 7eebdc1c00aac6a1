/* Output as patterns see it: without escape codes, and with CR and CRLF turned into LF. */
#pragma once

#include <glib.h>

/* Carries a code that is split between two pieces. Start at 0. */
typedef enum {
    PLAIN_TEXT,
    PLAIN_AFTER_CR,
    PLAIN_AFTER_ESCAPE,
    PLAIN_IN_CONTROL, /* ESC [ ... letter */
    PLAIN_IN_TITLE,   /* ESC ] ... BEL, as in titles and links */
} PlainState;

void plain_text_append(GString *text, PlainState *state, const char *data, size_t length);
