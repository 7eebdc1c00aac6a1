/* The usual slips in typing YAML: mended where their meaning is plain, explained otherwise. */
#pragma once

#include <yaml.h>

/* `text` with spaces for the no-break spaces that indent it, as after copying from a web page,
 * and for its tabs if nothing but tabs indents it. Lines keep their numbers. */
char *yaml_slips_mend_indentation(const char *text);

/* The cause of `parser`'s failure on `text`, and the fix. `*line` counts from 1. */
char *yaml_slips_explain(const char *text, const yaml_parser_t *parser, unsigned *line);
