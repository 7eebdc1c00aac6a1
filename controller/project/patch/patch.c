#include "project/patch/patch.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "project/git/git.h"
#include "project/patch/diff.h"

#include <math.h>
#include <string.h>

#define MAIL "\\A(From .*\\n)?([\\w-]+:.*\\n|[ \\t].*\\n)*?(?i)Subject:"
#define HEADERS "\\A(\\s*(From |commit [0-9a-f]{7}|(From|Date|(Author|Commit)(Date)?|Merge):).*)*"
#define IGNORED "the text above its diff is ignored: "
#define DIFF_START "^(diff |--- |\\+\\+\\+ |Index: |---\\s*$|Only in )"
#define DECORATION "^((```|~~~).*|={3,}|-{4,})$" /* a Markdown fence, or the rule under a title */

/* As dispatch/steps/accept.c writes it: a subject, the patch's own message, the verdict, perhaps a
 * list of metrics, and trailers. */
#define RESULT_MESSAGE                                                                             \
    "\\A\\s*Optimize .*: [-+]\\S+% .*\\n+((?s).+?)\\n\\n(?:.+\\n)+\\n(?:(?:  .+\\n)+\\n)?"         \
    "Perfctl-Session: \\w+(?:\\n.+)*\\s*\\z"

static char *without(Arena *arena, const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    return arena_keep(arena, g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL), g_free);
}

static const char *found(Arena *arena, const char *pattern, const char *text)
{
    return arena_keep(arena, text_find(pattern, text), g_free);
}

const char *patch_own_message(Arena *arena, const char *message)
{
    const char *inner = found(arena, RESULT_MESSAGE, message);
    return inner != NULL ? patch_own_message(arena, inner)
                         : without(arena, "(?m)^" PATCH_GAIN_TRAILER ": .*\\n?", message);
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
        message->problem =
            arena_printf(arena, "'%s' is ignored; write a percentage, as in `Expected-Gain: 5%%`",
                         (char *)arena_keep(arena, text_one_line(line), g_free));
    }
    return targets != NULL || gain != NULL;
}

/* The bytes above the diff, less the lines that read_trailer takes. Empty if they hold a NUL. */
static const char *read_head(Arena *arena, PatchMessage *message, GBytes *patch)
{
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    const char *data = g_bytes_get_data(restored, NULL);
    g_autoptr(GString) head = g_string_new(NULL);
    for (Span rest = {data, data + g_bytes_get_size(restored)}; !span_is_empty(rest);) {
        const Span bytes = span_take_line(&rest);
        g_autofree char *line = span_copy(bytes);
        g_autofree char *trimmed = span_copy(span_trim(bytes));
        if (strlen(line) < span_length(bytes)) {
            return "";
        }
        if (text_matches(DIFF_START, line)) {
            break;
        }
        const bool decorates = text_matches(DECORATION, trimmed) && !text_matches(MAIL, head->str);
        if (!read_trailer(arena, message, trimmed) && !decorates &&
            (head->len > 0 || *trimmed != '\0')) {
            g_string_append_printf(head, "%s\n", g_strchomp(line));
        }
    }
    return arena_text(arena, head->str);
}

/* Its subject as the first line, then its body, both from the encoding that the mail declares. */
static const char *read_mail(Arena *arena, PatchMessage *message, const char *mail)
{
    g_autoptr(Git) git = git_open_isolated("/");
    g_autoptr(GBytes) input = g_bytes_new_static(mail, strlen(mail));
    g_auto(ProcessResult) result = {0};
    if (!git_try(git, ARGV("mailinfo", "-b", "--quoted-cr=strip", "/dev/stderr", "/dev/null"),
                 input, &result, NULL) ||
        result.status != 0) {
        g_autofree char *cause = text_one_line(result.err ?: "it cannot be run");
        message->problem = arena_printf(arena, IGNORED "`git mailinfo` failed: %s", cause);
        return "";
    }
    const char *fields = g_bytes_get_data(result.out, NULL);
    message->author = found(arena, "(?m)^Author: (.+)", fields);
    message->email = found(arena, "(?m)^Email: (.+)", fields);
    message->date = found(arena, "(?m)^Date: (.+)", fields);
    return arena_printf(arena, "%s\n%s", found(arena, "(?m)^Subject: (.*)", fields) ?: "",
                        result.err);
}

/* Any other text. `git log` indents a message under its headers. */
static const char *read_plain(Arena *arena, PatchMessage *message, const char *head)
{
    const char *text = without(arena, HEADERS, head);
    const char *headers = arena_printf(arena, "%.*s", (int)(strlen(head) - strlen(text)), head);
    message->author = found(arena, "(?m)^(?:Author|From): +(.+?) *<", headers);
    message->email = found(arena, "(?m)^(?:Author|From): .*<(.+)>", headers);
    message->date = found(arena, "(?m)^(?:Author)?Date: +(.+)", headers);
    return g_str_has_prefix(headers, "commit ") ? without(arena, "(?m)^    ", text) : text;
}

PatchMessage patch_read_message(Arena *arena, GBytes *patch)
{
    PatchMessage message = {.body = "", .targets = arena_list(arena), .expected_gain = NAN};
    const char *head = read_head(arena, &message, patch);
    head = (text_matches(MAIL, head) ? read_mail : read_plain)(arena, &message, head);
    const char *fault = text_fault(span_of(head), NULL);
    if (fault != NULL) {
        message.problem = arena_printf(arena, IGNORED "it %s", fault);
        return message;
    }
    g_autofree char *text = g_strstrip(g_strdup(patch_own_message(arena, head)));
    if (*text != '\0') {
        g_auto(GStrv) parts = g_strsplit(text, "\n", 2);
        message.title = arena_keep(arena, text_one_line(without(arena, "^#+ +", parts[0])), g_free);
        message.body = without(arena, "\\A\\n+", parts[1] ?: "");
    }
    return message;
}

GPtrArray *patch_split(Arena *arena, GBytes *patch)
{
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    /* A mail's message is not indented, so a line of it may well start with "commit". */
    g_autoptr(GMatchInfo) start = diff_text_search("^From [0-9a-f]{40,64} Mon Sep 17 ", restored)
                                      ?: diff_text_search("^commit [0-9a-f]{7,64}\\b", restored);
    GPtrArray *parts = arena_list(arena);
    const int size = (int)g_bytes_get_size(restored);
    for (int from = 0, to = 0; from < size; from = to) {
        if (start == NULL || !g_match_info_next(start, NULL) ||
            !g_match_info_fetch_pos(start, 0, &to, NULL)) {
            to = size;
        }
        GBytes *part = g_bytes_new_from_bytes(restored, (gsize)from, (gsize)(to - from));
        arena_keep(arena, part, (GDestroyNotify)g_bytes_unref);
        g_autoptr(GMatchInfo) diff = diff_text_search("^(diff |\\+\\+\\+ )", part);
        if (diff != NULL) {
            g_ptr_array_add(parts, part);
        }
    }
    return parts;
}

bool patch_is_cover_letter(GBytes *patch)
{
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    /* In one file with its series, it is followed by another subject. */
    g_autoptr(GMatchInfo) letter =
        diff_text_search("^Subject: \\[[^]\\n]*\\b0+/\\d+\\](?s)(?!.*^Subject:)", restored);
    return letter != NULL;
}

const char *patch_title_from_name(Arena *arena, const char *file_name)
{
    g_autofree char *name = text_one_line(file_name);
    char *title = without(arena, "^\\d+[-_ .]+(?=.*\\.)|\\.(patch|diff)$", name);
    title[0] = g_ascii_toupper(title[0]);
    return *title != '\0' ? g_strdelimit(title, "-_", ' ') : arena_text(arena, name);
}

const char *patch_title_from_diff(Arena *arena, GBytes *patch)
{
    g_autoptr(GMatchInfo) match =
        diff_text_search("^\\+\\+\\+ (?!/dev/null)(?:[^\\t\\n]*/)?([^\\t\\r\\n\"]+)", patch);
    if (match == NULL) {
        return "Untitled patch";
    }
    g_autofree char *written = g_match_info_fetch(match, 1);
    g_autofree char *name = text_one_line(written);
    return arena_printf(arena, "Change %s%s", name,
                        g_match_info_next(match, NULL) ? " and more" : "");
}
