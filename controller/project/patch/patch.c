#include "project/patch/patch.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "project/patch/diff_text.h"

#include <math.h>
#include <string.h>

static char *replace_all(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

/* Undoes the =?UTF-8?q?...?= that git writes around a subject that is not ASCII. */
static gboolean decode_word(const GMatchInfo *match, GString *out, void *unused G_GNUC_UNUSED)
{
    g_autofree char *word = g_match_info_fetch(match, 1);
    g_autofree char *escaped = replace_all("%", word, "=25");
    g_autofree char *decoded =
        g_uri_unescape_string(g_strdelimit(g_strdelimit(escaped, "_", ' '), "=", '%'), NULL);
    g_string_append(out, decoded != NULL ? decoded : word);
    return FALSE;
}

static char *read_subject(const char *header)
{
    g_autoptr(GRegex) word =
        g_regex_new("=\\?UTF-8\\?q\\?(.*?)\\?=(\\s+(?==\\?))?", G_REGEX_CASELESS, 0, NULL);
    g_autofree char *bare = replace_all("^\\s*(\\[[^]]*PATCH[^]]*\\]\\s*)*", header, "");
    g_autofree char *decoded = g_regex_replace_eval(word, bare, -1, 0, 0, decode_word, NULL, NULL);
    return text_one_line(g_strstrip(decoded));
}

static bool starts_diff(const char *line)
{
    return g_regex_match_simple("^(diff |--- |\\+\\+\\+ |Index: |---\\s*$|Only in )", line, 0, 0);
}

static bool is_mail_header(const char *line)
{
    return g_regex_match_simple(
        "^(From |commit "
        "[0-9a-f]{7}|(From|Date|(Author|Commit)(Date)?|Merge|Message-I[Dd]|In-Reply-To|References|"
        "To|Cc|MIME-Version|Content-[\\w-]+):)",
        line, 0, 0);
}

/* What follows "Name:" on the line, or NULL. */
static const char *field(const char *line, const char *name)
{
    const size_t length = strlen(name);
    return g_ascii_strncasecmp(line, name, length) == 0 && line[length] == ':' ? line + length + 1
                                                                               : NULL;
}

void patch_add_targets(Arena *arena, GPtrArray *targets, const char *names)
{
    /* Commas within brackets belong to a name. */
    int depth = 0;
    for (const char *start = names, *next = names;; next++) {
        depth += (*next == '<' || *next == '(' || *next == '[') -
                 (*next == '>' || *next == ')' || *next == ']');
        if (*next == '\0' || (*next == ',' && depth <= 0)) {
            g_autofree char *name = g_strstrip(g_strndup(start, (gsize)(next - start)));
            if (*name != '\0') {
                g_ptr_array_add(targets, arena_keep(arena, text_one_line(name), g_free));
            }
            start = next + 1;
        }
        if (*next == '\0') {
            return;
        }
    }
}

/* Takes a `Target:` or `Expected-Gain:` line. False for any other. */
static bool read_trailer(Arena *arena, PatchMessage *message, const char *line)
{
    const char *targets = field(line, "Target") ? field(line, "Target") : field(line, "Targets");
    const char *gain = field(line, "Expected-Gain");
    if (targets != NULL) {
        patch_add_targets(arena, message->targets, targets);
    } else if (gain != NULL && !units_parse_percent(gain, &message->expected_gain, NULL)) {
        message->problem = arena_printf(
            arena, "'%s' is ignored; write a percentage, as in `Expected-Gain: 5%%`", line);
    }
    return targets != NULL || gain != NULL;
}

/* Reads a Subject header with its folded lines, and gives the last line that it took. */
static char **read_title(Arena *arena, PatchMessage *message, char **line)
{
    g_autoptr(GString) header = g_string_new(field(*line, "Subject"));
    for (; line[1] != NULL && (line[1][0] == ' ' || line[1][0] == '\t'); line++) {
        g_string_append(header, line[1]);
    }
    const char *subject = arena_keep(arena, read_subject(header->str), g_free);
    message->title = *subject != '\0' ? subject : NULL;
    return line;
}

/* The hunks may be in any encoding, or in several, so only the text before them is decoded. */
static GStrv read_lines(GBytes *patch)
{
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    gsize length = 0;
    const char *data = g_bytes_get_data(restored, &length);
    const char *hunks = g_strstr_len(data, (gssize)length, "\n@@ -");
    g_autofree char *text =
        text_decode(data, hunks != NULL ? (size_t)(hunks - data) : length, NULL);
    return g_strsplit(text != NULL ? text : "", "\n", -1);
}

/* A Markdown fence, or the rule under a title. */
static bool is_decoration(const char *line)
{
    return g_regex_match_simple("^((```|~~~).*|={3,}|-{4,})$", line, 0, 0);
}

bool patch_is_cover_letter(GBytes *patch)
{
    g_auto(GStrv) lines = read_lines(patch);
    bool is_letter = false;
    for (char **line = lines; *line != NULL; line++) {
        if (field(*line, "Subject") != NULL) {
            /* In one file with its series, it is followed by another subject. */
            is_letter = g_regex_match_simple("^Subject: \\[[^]]*\\b0+/\\d+\\]", *line, 0, 0);
        }
    }
    return is_letter;
}

PatchMessage patch_read_message(Arena *arena, GBytes *patch)
{
    PatchMessage message = {
        .targets = arena_list(arena),
        .expected_gain = NAN,
    };
    g_auto(GStrv) lines = read_lines(patch);
    GString *body = g_string_new(NULL);
    for (char **line = lines; *line != NULL && !starts_diff(*line); line++) {
        g_autofree char *trimmed = g_strstrip(g_strdup(*line));
        if (message.title == NULL && field(*line, "Subject") != NULL) {
            line = read_title(arena, &message, line);
        } else if (read_trailer(arena, &message, trimmed) || is_decoration(trimmed) ||
                   (body->len == 0 && (*trimmed == '\0' || is_mail_header(*line)))) {
            continue;
        } else if (message.title == NULL) {
            g_autofree char *title = replace_all("^#+ +", trimmed, "");
            message.title = arena_keep(arena, text_one_line(title), g_free);
        } else {
            g_string_append_printf(body, "%s\n", *line);
        }
    }
    message.body = g_strchomp(arena_keep(arena, g_string_free(body, FALSE), g_free));
    return message;
}

const char *patch_title_from_name(Arena *arena, const char *file_name)
{
    g_autofree char *name = text_one_line(file_name);
    char *title =
        arena_keep(arena, replace_all("^\\d+[-_ .]+(?=.*\\.)|\\.(patch|diff)$", name, ""), g_free);
    title[0] = g_ascii_toupper(title[0]);
    return *title != '\0' ? g_strdelimit(title, "-_", ' ') : arena_text(arena, name);
}

const char *patch_title_from_diff(Arena *arena, GBytes *patch)
{
    gsize size = 0;
    const char *text = g_bytes_get_data(patch, &size);
    g_autoptr(GRegex) header =
        g_regex_new("^\\+\\+\\+ (?!/dev/null)(?:[^\\t\\n]*/)?([^\\t\\r\\n\"]+)",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (size == 0 || !g_regex_match_full(header, text, (gssize)size, 0, 0, &match, NULL)) {
        return "Untitled patch";
    }
    g_autofree char *written = g_match_info_fetch(match, 1);
    g_autofree char *name = text_one_line(written);
    return arena_printf(arena, "Change %s%s", name,
                        g_match_info_next(match, NULL) ? " and more" : "");
}
