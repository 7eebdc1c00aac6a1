#include "base/text/terminal.h"

#include "base/text/text.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_COLUMNS = 80,
    LEAST_INDENT = 2,
};

bool terminal_is_live(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

const char *terminal_style(FILE *stream, TerminalStyle style)
{
    static const char *const codes[] = {"\033[0m", "\033[2m", "\033[31m", "\033[32m", "\033[33m"};
    const char *no_color = g_getenv("NO_COLOR");
    return terminal_is_live(stream) && (no_color == NULL || *no_color == '\0') ? codes[style] : "";
}

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) {
        return SIZE_MAX;
    }
    return size.ws_col > 0 ? size.ws_col : DEFAULT_COLUMNS;
}

static size_t shown_width(Span text)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    g_autofree char *plain = span_copy(colors_strip(text, buffer));
    return text_width(plain);
}

/* Where the line's last column starts, within the left half: after its indent, a gap of two spaces,
 * a bullet or a one-word label. */
static size_t hanging_indent(Span line, size_t width)
{
    const char *first = line.start + strspn(line.start, " ");
    size_t indent = 0;
    bool is_first_word = true;
    for (const char *at = line.start + 1; at < line.end; at++) {
        if (at[-1] != ' ' || *at == ' ') {
            continue;
        }
        const size_t column = shown_width((Span){line.start, at});
        if (column > width / 2) {
            break;
        }
        if (at == first || at[-2] == ' ' ||
            (is_first_word && column <= width / 4 && strchr(":-", at[-2]) != NULL)) {
            indent = column;
        }
        is_first_word = at == first;
    }
    return indent;
}

/* A word, or all the words of a `command` that fits `room`. */
static Span take_piece(Span *rest, size_t room)
{
    Span piece = {rest->start, span_find(*rest, " ") ?: rest->end};
    const char *close =
        span_starts_with(piece, "`") ? span_find((Span){piece.start + 1, rest->end}, "`") : NULL;
    if (close != NULL) {
        const Span whole = {piece.start, span_find((Span){close, rest->end}, " ") ?: rest->end};
        piece = shown_width(whole) <= room ? whole : piece;
    }
    rest->start = piece.end;
    return piece;
}

static void fold_line(Span line, size_t width, GString *out)
{
    const size_t indent = hanging_indent(line, width);
    for (size_t column = 0; !span_is_empty(line);) {
        size_t gap = 0;
        while (span_take(&line, " ")) {
            gap++;
        }
        const Span piece = take_piece(&line, width - indent);
        const size_t needed = shown_width(piece);
        if (column > 0 && needed > 0 && needed <= width && column + gap + needed > width) {
            g_string_append_c(out, '\n');
            column = 0;
            gap = indent;
        }
        if (column == 0 && needed <= width && gap + needed > width) {
            gap = MIN(LEAST_INDENT, width - needed);
        }
        g_string_append_printf(out, "%*s%.*s", (int)gap, "", (int)span_length(piece), piece.start);
        column += gap + needed;
    }
}

/* Lines of valid UTF-8, of which those wider than `width` are broken at spaces. The rest of such a
 * line stands under its last column. A `command` stays on one line if it can, and a word that is
 * too long, such as a path, always does. */
static char *fold_lines(const char *text, size_t width)
{
    GString *out = g_string_new(NULL);
    while (*text != '\0') {
        const Span line = {text, strchrnul(text, '\n')};
        if (span_length(line) > width && shown_width(line) > width) {
            fold_line(line, width, out);
        } else {
            g_string_append_len(out, line.start, (gssize)span_length(line));
        }
        g_string_append(out, *line.end == '\n' ? "\n" : "");
        text = line.end + (*line.end == '\n');
    }
    return g_string_free(out, FALSE);
}

void terminal_print(const char *text)
{
    const size_t width = terminal_width(stdout);
    g_autofree char *folded =
        width < SIZE_MAX && g_utf8_validate(text, -1, NULL) ? fold_lines(text, width) : NULL;
    fputs(folded ?: text, stdout);
}

void terminal_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    terminal_print(text);
}
