#include "report/brief/parts.h"

#include "base/text/text.h"

#include <string.h>

enum {
    LONGEST_LINE = 300
};

static char *fence_for(const char *text, size_t least)
{
    size_t length = least;
    for (const char *next = text; (next = strchr(next, '`')) != NULL; next += strspn(next, "`")) {
        length = MAX(length, strspn(next, "`") + 1);
    }
    return g_strnfill(length, '`');
}

void brief_append_code(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *line = text_one_line(text);
    g_autofree char *fence = fence_for(line, 1);
    const char *padding = strlen(fence) > 1 ? " " : "";
    g_string_append_printf(out, "%s%s%s%s%s%s%s", before, fence, padding, line, padding, fence,
                           after);
}

char *brief_short_name(const char *function)
{
    static const char *const changes[][2] = {
        {", "
         "?std::(?:__1::)?(?:allocator|char_traits|default_delete|less|hash|equal_to)(<(?:[^<>]++|("
         "?1))*+>) ?",
         ""},
        {"(?<=std::)__(cxx11|1)::", ""},
        {"(?<=std::)basic_(string(?:_view)?)<char>", "\\1"},
        {"(?<=[>\\w]) >", ">"},
    };
    char *name = text_one_line(function);
    for (size_t i = 0; i < G_N_ELEMENTS(changes) && strchr(name, '<') != NULL; i++) {
        g_autoptr(GRegex) pattern = g_regex_new(changes[i][0], G_REGEX_RAW, 0, NULL);
        char *shorter = g_regex_replace(pattern, name, -1, 0, changes[i][1], 0, NULL);
        if (shorter != NULL) {
            g_free(name);
            name = shorter;
        }
    }
    return name;
}

void brief_append_name(GString *out, const char *before, const char *function, const char *after)
{
    g_autofree char *name = brief_short_name(function);
    brief_append_code(out, before, name, after);
}

void brief_append_targets(GString *out, const char *before, const json_t *hypothesis)
{
    FOR_EACH_ROW (target, json_object_get(hypothesis, "targets")) {
        brief_append_name(out, target_index > 0 ? ", " : before, json_string_value(target), "");
    }
}

void brief_append_block(GString *out, const char *language, const char *text, unsigned most_lines)
{
    g_autofree char *printable = g_strchomp(text_printable(text, -1));
    g_autofree char *fence = fence_for(printable, strlen("```"));
    g_auto(GStrv) lines = g_strsplit(printable, "\n", -1);
    const unsigned count = g_strv_length(lines);
    g_string_append_printf(out, "\n%s%s\n", fence, language);
    for (unsigned i = 0; i < MIN(count, most_lines); i++) {
        g_autofree char *line = text_shorten(lines[i], LONGEST_LINE);
        g_string_append_printf(out, "%s\n", line);
    }
    g_string_append_printf(out, "%s\n", fence);
    if (count > most_lines) {
        g_string_append_printf(out, "\n(%u more lines are left out.)\n", count - most_lines);
    }
}

void brief_append_patch(GString *out, const json_t *hypothesis, unsigned most_lines)
{
    const char *encoded = json_get_text(hypothesis, "patch_base64");
    gsize length = 0;
    g_autofree guchar *patch = encoded != NULL ? g_base64_decode(encoded, &length) : NULL;
    if (length > 0) {
        g_autofree char *text = g_strndup((const char *)patch, length);
        brief_append_block(out, "diff", text, most_lines);
    }
}
