#include "base/terminal.h"

#include <glib.h>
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
    static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m",
                                        "\033[31m", "\033[32m", "\033[33m"};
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
