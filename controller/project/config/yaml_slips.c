#include "project/config/yaml_slips.h"

#include "base/text/text.h"
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define TAB_AS_SPACES "        "

char *yaml_slips_expand_tabs(const char *text)
{
    GString *out = g_string_new(NULL);
    bool indenting = true;
    for (const bool only_tabs = !text_matches("(?m)^ [ \\t]*[^\\s#]", text); *text != '\0';
         text++) {
        if (only_tabs && indenting && *text == '\t') {
            g_string_append(out, TAB_AS_SPACES);
        } else {
            indenting = *text == '\n' || (indenting && *text == ' ');
            g_string_append_c(out, *text);
        }
    }
    return g_string_free(out, FALSE);
}

static char *single_quoted(const char *value)
{
    g_autoptr(GString) quoted = g_string_new(value);
    g_string_replace(quoted, "'", "''", 0);
    return g_strdup_printf("'%s'", quoted->str);
}

/* The value of `key: value` or `- value`, if it needs quotes that it does not have. */
static char *advise_quotes(const char *line)
{
    g_autoptr(GRegex) shape =
        g_regex_new("^\\s*([^\\s'\"{\\[][^:]*:|-)\\s+(.*?)(\\s+#.*|\\s*)$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(shape, line, 0, &match)) {
        return NULL;
    }
    g_autofree char *key = g_match_info_fetch(match, 1);
    g_autofree char *value = g_match_info_fetch(match, 2);
    if (text_matches("^\"[^\"]*\\\\.*\"$", value)) {
        value[strlen(value) - 1] = '\0';
        g_autofree char *quoted = single_quoted(value + 1);
        return g_strdup_printf("in double quotes, a backslash starts an escape; write\n  %s %s",
                               key, quoted);
    }
    if (text_matches("^[\\[{].*[\\[,:]\\s*\\*|^\\[\\s*\\*", value)) {
        return g_strdup(
            "YAML gives a leading * its own meaning; put quotes around each pattern, as "
            "in [\"*.so\"]");
    }
    if (text_matches("^\\{\\s*\\w+\\s*:.*\\{binary\\}", value)) {
        return g_strdup("inside { }, put quotes around a value that holds {binary}");
    }
    const char *cause = text_matches("^\\{\\w+\\}|^[*&%@`]|^\\[.*\\]\\s*\\S", value)
                            ? "YAML gives this value's first character its own meaning"
                        : text_matches("^(\"[^\"]*\"|'([^']|'')*+')\\s*\\S", value)
                            ? "the value goes on after its closing quote"
                        : text_matches("^[^'\"{\\[].*:(\\s|$)", value)
                            ? "YAML takes a colon in a value for another key"
                            : NULL;
    g_autofree char *quoted = single_quoted(value);
    return cause != NULL ? g_strdup_printf("%s; put quotes around it:\n  %s %s", cause, key, quoted)
                         : NULL;
}

/* As one line, the `key: value` that `lines[index]` is part of. Only a value that starts with a
 * placeholder is followed across lines. */
static char *join_entry(char *const *lines, size_t index)
{
    const bool starts_above = index > 0 && text_matches("^\\s*\\{\\w+\\}", lines[index]) &&
                              text_matches(":\\s*$", lines[index - 1]);
    char *const *line = lines + index - starts_above;
    GString *entry = g_string_new(*line);
    const size_t indentation = strspn(*line, " ");
    const bool may_go_on = starts_above || text_matches("^[^:]*:\\s+\\{\\w+\\}[^#]*$", *line);
    for (line++; may_go_on && *line != NULL && strspn(*line, " ") > indentation &&
                 !text_matches("^\\s*(#|$|\\w+:(\\s|$))", *line);
         line++) {
        if (g_str_has_suffix(entry->str, " \\")) { /* as a shell's line goes on */
            g_string_truncate(entry, entry->len - strlen(" \\"));
        }
        g_string_append_printf(entry, " %s", *line + strspn(*line, " "));
    }
    return g_string_free(entry, FALSE);
}

static char *advise(char *const *lines, size_t index)
{
    const char *line = lines[index];
    if (text_matches("^ *\\t", line)) {
        return g_strdup("this line is indented with a tab and others with spaces; use spaces only");
    }
    if (g_str_has_prefix(line, "```")) {
        return g_strdup("this is a Markdown code fence; remove the line");
    }
    if (text_matches("^(<<<<<<<|=======|>>>>>>>)", line)) {
        return g_strdup("this is a merge conflict's marker; resolve the conflict");
    }
    if (text_matches("^\\s*\\w+(:[^\\s/]|\\s*=)", line)) {
        return g_strdup("write `key: value`, with a colon and then a space");
    }
    if (text_matches("^[^'\"#]*:\\s+('([^']|'')*+|\"[^\"]*)$", line)) {
        return g_strdup("the quote that opens here is not closed");
    }
    g_autofree char *entry = join_entry(lines, index);
    return advise_quotes(entry);
}

static unsigned line_at(const char *text, size_t offset)
{
    unsigned line = 1;
    for (size_t i = 0; i < offset && text[i] != '\0'; i++) {
        line += text[i] == '\n';
    }
    return line;
}

unsigned yaml_slips_find_no_break_space(const char *text)
{
    g_autoptr(GRegex) layout =
        g_regex_new("^[ \\t]*+(?:-|[^:#'\"\\n]++:)?\\x{a0}", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    return g_regex_match(layout, text, 0, &match) && g_match_info_fetch_pos(match, 0, &start, NULL)
               ? line_at(text, (size_t)start)
               : 0;
}

char *yaml_slips_explain(const char *text, const yaml_parser_t *parser, unsigned *line)
{
    if (parser->error == YAML_READER_ERROR) {
        *line = line_at(text, parser->problem_offset);
        return g_strdup_printf("%s; remove the character U+%04X", parser->problem,
                               (unsigned)parser->problem_value);
    }
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const size_t count = g_strv_length(lines);
    /* libyaml may notice a slip only on the line after it. */
    const size_t suspects[] = {parser->problem_mark.line, parser->problem_mark.line - 1,
                               parser->context != NULL ? parser->context_mark.line : count};
    for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++) {
        char *advice = suspects[i] < count ? advise(lines, suspects[i]) : NULL;
        if (advice != NULL) {
            *line = (unsigned)suspects[i] + 1;
            return advice;
        }
    }
    if (parser->context != NULL && strstr(parser->context, "a flow ") != NULL &&
        strstr(parser->context, "node") == NULL) {
        *line = (unsigned)parser->context_mark.line + 1;
        return g_strdup_printf("the bracket that opens here is not closed as expected (%s); close "
                               "it, and put quotes around values that hold , [ ] { or }",
                               parser->problem);
    }
    *line = (unsigned)MIN(parser->problem_mark.line + 1, count > 0 ? count : UINT_MAX);
    return g_strdup_printf("not valid YAML (%s); check that the keys of one section are indented "
                           "alike, and that each has its colon",
                           parser->problem);
}

char *yaml_slips_cut_text(const char *rest)
{
    rest += strspn(rest, " \t");
    g_autofree char *comment = *rest == '#' ? g_strndup(rest, strcspn(rest, "\n")) : NULL;
    const bool is_cut =
        comment != NULL && text_matches("^#[^\\s#]|\\\\[a-zA-Z]|[.\\]][*+]", comment);
    return is_cut ? g_steal_pointer(&comment) : NULL;
}
