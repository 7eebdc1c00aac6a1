#include "project/config/yaml_slips.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

static char *replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    char *replaced = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    return replaced != NULL ? replaced : g_strdup(text);
}

/* Turns each `from` in the lines' indentation into `to`. */
static char *reindent(const char *text, const char *from, const char *to)
{
    GString *out = g_string_new(NULL);
    for (bool indenting = true; *text != '\0';) {
        if (indenting && g_str_has_prefix(text, from)) {
            g_string_append(out, to);
            text += strlen(from);
        } else {
            indenting = *text == '\n' || (indenting && *text == ' ');
            g_string_append_c(out, *text++);
        }
    }
    return g_string_free(out, FALSE);
}

char *yaml_slips_mend(const char *text)
{
    g_autofree char *unfenced = replace("^```\\w*$", text, "");
    g_autofree char *indented = reindent(unfenced, NO_BREAK_SPACE, " ");
    g_autofree char *spaced =
        replace("^([ \\t]*(?:-|[^:#'\"\\n]+:))" NO_BREAK_SPACE, indented, "\\1 ");
    /* libyaml minds tabs even where they indent nothing. */
    g_autofree char *trimmed = replace("^[ \\t]+$|^ *\\t[ \\t]*(?=#)", spaced, "");
    const bool only_tabs = !matches("^ +[^ #\\n]", trimmed);
    return only_tabs ? reindent(trimmed, "\t", "        ") : g_steal_pointer(&trimmed);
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
    if (matches("^\"[^\"]*\\\\.*\"$", value)) {
        value[strlen(value) - 1] = '\0';
        g_autofree char *quoted = single_quoted(value + 1);
        return g_strdup_printf("in double quotes, a backslash starts an escape; write\n  %s %s",
                               key, quoted);
    }
    if (matches("^[\\[{].*[\\[,:]\\s*\\*|^\\[\\s*\\*", value)) {
        return g_strdup(
            "YAML gives a leading * its own meaning; put quotes around each pattern, as "
            "in [\"*.so\"]");
    }
    if (matches("^\\{\\s*\\w+\\s*:.*\\{binary\\}", value)) {
        return g_strdup("inside { }, put quotes around a value that holds {binary}");
    }
    const char *cause = matches("^\\{\\w+\\}|^[*&%@`]|^\\[.*\\]\\s*\\S", value)
                            ? "YAML gives this value's first character its own meaning"
                        : matches("^(\"[^\"]*\"|'([^']|'')*+')\\s*\\S", value)
                            ? "the value goes on after its closing quote"
                        : matches("^[^'\"{\\[].*:(\\s|$)", value)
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
    const bool starts_above = index > 0 && matches("^\\s*\\{\\w+\\}", lines[index]) &&
                              matches(":\\s*$", lines[index - 1]);
    char *const *line = lines + index - starts_above;
    GString *entry = g_string_new(*line);
    const size_t indentation = strspn(*line, " ");
    const bool may_go_on = starts_above || matches("^[^:]*:\\s+\\{\\w+\\}[^#]*$", *line);
    for (line++; may_go_on && *line != NULL && strspn(*line, " ") > indentation &&
                 !matches("^\\s*(#|$|\\w+:(\\s|$))", *line);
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
    if (matches("^ *\\t", line)) {
        return g_strdup("this line is indented with a tab and others with spaces; use spaces only");
    }
    if (matches("^(<<<<<<<|=======|>>>>>>>)", line)) {
        return g_strdup("this is a merge conflict's marker; resolve the conflict");
    }
    if (matches("^\\s*\\w+(:[^\\s/]|\\s*=)", line)) {
        return g_strdup("write `key: value`, with a colon and then a space");
    }
    if (matches("^[^'\"#]*:\\s+('([^']|'')*+|\"[^\"]*)$", line)) {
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
    *line = (unsigned)MIN(parser->problem_mark.line + 1, MAX(count, 1));
    return g_strdup_printf("not valid YAML (%s); check that the keys of one section are indented "
                           "alike, and that each has its colon",
                           parser->problem);
}

char *yaml_slips_cut_text(const char *text, unsigned line)
{
    for (; line > 1 && strchr(text, '\n') != NULL; line--) {
        text = strchr(text, '\n') + 1;
    }
    /* The value may start on the next line, where what looks like a key is none of it. */
    g_autoptr(GRegex) shape = g_regex_new(
        "\\s*(?:[\\w.-]+:|-)(?:(?:[ \\t]+|\\s+(?![\\w.-]+:\\s))[^\\s#'\"|>{\\[*].*?)?[ \\t]+(#.*)",
        G_REGEX_ANCHORED | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *comment =
        g_regex_match(shape, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    const bool is_cut = comment != NULL && matches("^#[^\\s#]|\\\\[a-zA-Z]|[.\\]][*+]", comment);
    return is_cut ? g_steal_pointer(&comment) : NULL;
}
