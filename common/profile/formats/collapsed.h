/* Collapsed stacks, flamegraph.pl's format: one `outer;inner;leaf COUNT` a line. */
#pragma once

/* The format has no escape, so a semicolon in a name is written as U+037E, which looks the same and
 * which the reader turns back. */
#define COLLAPSED_SEMICOLON "\xcd\xbe"
