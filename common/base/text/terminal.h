/* What a stream's terminal can show. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    TERMINAL_PLAIN,
    TERMINAL_DIM,
    TERMINAL_RED,
    TERMINAL_GREEN,
    TERMINAL_YELLOW,
} TerminalStyle;

/* Whether a line can be redrawn there. */
bool terminal_is_live(FILE *stream);

/* The escape code for `style`; "" off a terminal and under NO_COLOR. */
const char *terminal_style(FILE *stream, TerminalStyle style);

/* Columns; SIZE_MAX off a terminal, where nothing needs cutting. */
size_t terminal_width(FILE *stream);

/* Prints whole lines of a report on stdout, folded to fit if that is a terminal. */
void terminal_print(const char *text);
void terminal_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
