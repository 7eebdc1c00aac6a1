#include "cli/options/profile_labels.h"

#include "base/text/text.h"

#include <string.h>

enum {
    LONGEST_LABEL = 256,
};

void profile_labels_set(Arena *arena, GPtrArray *labels, const char *key, const char *value)
{
    unsigned at = 0;
    while (at < labels->len && !g_str_equal(((Pb__Variable *)labels->pdata[at])->name, key)) {
        at++;
    }
    if (at == labels->len) {
        g_ptr_array_add(labels, arena_value(arena, Pb__Variable, PB__VARIABLE__INIT));
    }
    Pb__Variable *label = labels->pdata[at];
    label->name = arena_text(arena, key);
    label->value = arena_text(arena, value);
}

static bool check(const char *option, const char *text, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL) || strlen(text) > LONGEST_LABEL ||
        !g_regex_match_simple("^[\\w./-]+=\\P{Cc}+\\z", text, 0, 0)) {
        return error_set(error, ERROR_INPUT,
                         "%s takes KEY=VALUE of up to %d bytes, such as service=api, not '%s'",
                         option, LONGEST_LABEL, text);
    }
    return !g_regex_match_simple(", *[\\w./-]+=", text, 0, 0) ||
           error_set(error, ERROR_INPUT, "'%s' looks like several labels; repeat %s for each", text,
                     option);
}

bool profile_labels_parse(Arena *arena, const char *option, GStrv typed, GPtrArray *labels,
                          GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (; typed != NULL && *typed != NULL; typed++) {
        if (!check(option, *typed, error)) {
            return false;
        }
        const char *sign = strchr(*typed, '=');
        char *key = arena_printf(arena, "%.*s", (int)(sign - *typed), *typed);
        if (!g_hash_table_add(seen, key)) {
            return error_set(error, ERROR_INPUT, "%s names %s twice; a label has one value", option,
                             key);
        }
        profile_labels_set(arena, labels, key, sign + 1);
    }
    return true;
}

char *profile_labels_text(const GPtrArray *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < labels->len; i++) {
        const Pb__Variable *label = labels->pdata[i];
        g_string_append_printf(text, "%s%s=%s", i > 0 ? ", " : "", label->name, label->value);
    }
    return text_one_line(text->str);
}
