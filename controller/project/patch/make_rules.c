#include "project/patch/make_rules.h"

#include "project/patch/changes.h"

#include <stdbool.h>

#define CHECKING "test|check|verif|valid|bench"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

GStrv make_rules_goals(const char *line)
{
    g_autoptr(GStrvBuilder) goals = g_strv_builder_new();
    g_auto(GStrv) commands = g_strsplit_set(line, ";&|\n", -1);
    for (char **command = commands; *command != NULL; command++) {
        g_auto(GStrv) words = g_strsplit_set(*command, " \t'\"()", -1);
        bool is_make = false;
        for (char **word = words; *word != NULL; word++) {
            if (is_make && matches("^\\w[\\w-]*$", *word) && matches(CHECKING, *word)) {
                g_strv_builder_add(goals, *word);
            }
            is_make = is_make || matches("(^|/)g?make$", *word);
        }
    }
    return g_strv_builder_end(goals);
}

static bool is_program_part(const char *word)
{
    return (changes_is_code(word) || matches("\\.[oa]$|^-l\\w+$|^-pthread$", word)) &&
           !matches("test|bench", word);
}

char *make_rules_essence(const char *makefile, const char *goal)
{
    g_autoptr(GString) text = g_string_new(makefile);
    g_string_replace(text, "\r\n", "\n", 0);
    g_string_replace(text, "\\\n", " ", 0);
    g_autofree char *header = g_strdup_printf("^([^\\s:=#]+ +)*%s( +[^\\s:=]+)* *:(?!=)", goal);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    GString *essence = g_string_new(NULL);
    bool is_in_rule = false;
    for (char **line = lines; *line != NULL; line++) {
        if (matches("^\\s*(#|$)", *line)) {
            continue;
        }
        is_in_rule = **line == '\t' ? is_in_rule : matches(header, *line);
        g_auto(GStrv) words = g_strsplit_set(is_in_rule ? *line : "", " \t", -1);
        for (char **word = words; *word != NULL; word++) {
            if (**word != '\0' && !is_program_part(*word)) {
                g_string_append_printf(essence, "%s ", *word);
            }
        }
    }
    return g_string_free(essence, FALSE);
}
