/* The usual slips in typing YAML: mended where their meaning is plain, explained otherwise. */
#pragma once

#include <yaml.h>

/* `text` without what copying from a web page brings (code fences, no-break spaces in its layout),
 * and with spaces for its tabs if nothing but tabs indents it. Lines keep their numbers. */
char *yaml_slips_mend(const char *text);

/* The cause of `parser`'s failure on `text`, and the fix. `*line` counts from 1. */
char *yaml_slips_explain(const char *text, const yaml_parser_t *parser, unsigned *line);

/* The comment after an unquoted value on this line, if it looks like the value's own end, as in
 * `digest: block #(\d+)`; else NULL. */
char *yaml_slips_cut_text(const char *text, unsigned line);
