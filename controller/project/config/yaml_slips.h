/* The usual slips in typing YAML, and what to say about them. Lines count from 1. */
#pragma once

#include <yaml.h>

/* `text` with spaces for the tabs that indent it, if nothing else does. YAML forbids those, but the
 * manual allows them. */
char *yaml_slips_expand_tabs(const char *text);

/* The first line that has a no-break space in its indentation, or after its key or dash, as text
 * from a web page may; else 0. YAML would take that for a letter. */
unsigned yaml_slips_find_no_break_space(const char *text);

/* The cause of `parser`'s failure, and the fix. That is less exact if `text` is left empty. */
char *yaml_slips_explain(const char *text, const yaml_parser_t *parser, unsigned *line);

/* `rest` follows an unquoted value. Returns the comment that it starts with, if that looks like the
 * value's own end, as in `digest: block #(\d+)`; else NULL. */
char *yaml_slips_cut_text(const char *rest);
