#include "web/parts/parts.h"

#include <string.h>

enum {
    MOST_LINES = 3000
};

/* A hunk's counts tell its lines from headers: a removed "-- x" also starts with "---". */
typedef struct {
    Page *page;
    unsigned old_line, new_line;
    unsigned old_left, new_left;
    bool has_file;
    bool names_file; /* the last heading came from "diff --git", so "+++" needs none */
} Diff;

static void write_row(Diff *diff, const char *class, bool in_old, bool in_new, const char *line)
{
    Page *page = diff->page;
    html_add(page, "<tr class=\"%s\">", class);
    html_add(page, in_old ? "<td>%u</td>" : "<td></td>", diff->old_line);
    html_add(page, in_new ? "<td>%u</td>" : "<td></td>", diff->new_line);
    html_add(page, "<td>%s</td></tr>", line);
    diff->old_line += in_old;
    diff->new_line += in_new;
    diff->old_left -= in_old && diff->old_left > 0;
    diff->new_left -= in_new && diff->new_left > 0;
}

static void write_file(Diff *diff, const char *name)
{
    html_add(diff->page, "<tr class=\"file\"><th colspan=\"3\" scope=\"rowgroup\">%s</th></tr>",
             name + (g_str_has_prefix(name, "b/") ? 2 : 0));
    diff->has_file = true;
}

static unsigned fetch_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits != NULL && *digits != '\0' ? (unsigned)g_ascii_strtoull(digits, NULL, 10) : 1;
}

static bool begin_hunk(Diff *diff, const GRegex *header, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(header, line, 0, &match)) {
        return false;
    }
    diff->old_line = fetch_number(match, 1);
    diff->old_left = fetch_number(match, 2);
    diff->new_line = fetch_number(match, 3);
    diff->new_left = fetch_number(match, 4);
    diff->names_file = false;
    write_row(diff, "hunk", false, false, line);
    return true;
}

static void write_outside_hunk(Diff *diff, const char *line)
{
    if (g_str_has_prefix(line, "diff --git ")) {
        const char *name = g_strrstr(line, " b/");
        write_file(diff, name != NULL ? name + 1 : line + strlen("diff --git "));
        diff->names_file = true;
    } else if (g_str_has_prefix(line, "+++ ")) {
        if (!diff->names_file) {
            write_file(diff, line + strlen("+++ "));
        }
    } else if (!g_str_has_prefix(line, "--- ") && !g_str_has_prefix(line, "index ") &&
               *line != '\0' && diff->has_file) {
        write_row(diff, "message", false, false, line);
    }
}

void parts_diff(Page *page, const char *patch)
{
    g_autoptr(GRegex) header =
        g_regex_new("^@@ -(\\d+)(?:,(\\d+))? \\+(\\d+)(?:,(\\d+))? @@", 0, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(patch, "\n", MOST_LINES + 1);
    /* Text that names no file is shown whole. */
    Diff diff = {
        .page = page,
        .has_file = !g_regex_match_simple("^(diff --git|\\+\\+\\+) ", patch, G_REGEX_MULTILINE, 0)};
    html_add(page, "<div class=\"diff scroll\" tabindex=\"0\"><table>");
    size_t i = 0;
    for (; lines[i] != NULL && i < MOST_LINES; i++) {
        const char *line = lines[i];
        if (diff.old_left == 0 && diff.has_file && g_str_equal(line, "-- ")) {
            diff.has_file = false; /* the signature of `git format-patch` */
        }
        const bool in_hunk = (diff.old_left > 0 || diff.new_left > 0) && strchr(" +-", *line);
        if (in_hunk) {
            write_row(&diff, *line == '+' ? "added" : (*line == '-' ? "removed" : ""), *line != '+',
                      *line != '-', line);
        } else if (!begin_hunk(&diff, header, line)) {
            write_outside_hunk(&diff, line);
        }
    }
    html_add(page, "</table></div>");
    if (lines[i] != NULL && *lines[i] != '\0') {
        html_add(page,
                 "<p class=\"note\">These are the first %s lines; <code>perfctl hypothesis "
                 "show</code> prints them all.</p>",
                 units_count(MOST_LINES).text);
    }
}
