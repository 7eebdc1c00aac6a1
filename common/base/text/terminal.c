#include "base/text/terminal.h"

#include "base/text/fold.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_COLUMNS = 80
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
