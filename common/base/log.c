#include "base/log.h"

#include "base/json.h"
#include "base/text/secrets.h"
#include "base/text/terminal.h"
#include "base/text/text.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

static const char *const LEVEL_NAMES[] = {"debug", "info", "warning", "error"};

static struct {
    GMutex mutex;
    const char *program;
    LogStyle style;
    LogLevel lowest;
    bool json;
    bool to_journal;
    bool progress_shown;
} logger = {.program = "perfctl", .lowest = LOG_LEVEL_INFO};

/* systemd names the stream, since a child that inherits the variable may write elsewhere. */
static bool stderr_is_journal(void)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0) {
        return false;
    }
    g_autofree char *stream =
        g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return g_strcmp0(g_getenv("JOURNAL_STREAM"), stream) == 0;
}

void log_init(const char *program, LogStyle style)
{
    logger.program = program;
    logger.style = style;
    logger.json = g_strcmp0(g_getenv("PERFCTL_LOG_FORMAT"), "json") == 0;
    logger.to_journal = style == LOG_STYLE_DAEMON && stderr_is_journal();
    for (size_t level = 0; level < G_N_ELEMENTS(LEVEL_NAMES); level++) {
        if (g_strcmp0(g_getenv("PERFCTL_LOG"), LEVEL_NAMES[level]) == 0) {
            logger.lowest = (LogLevel)level;
        }
    }
}

static char *timestamp(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return g_date_time_format_iso8601(now);
}

static char *json_line(LogLevel level, const char *message)
{
    g_autofree char *time = timestamp();
    g_autoptr(json_t) entry =
        json_pack("{ss ss ss si so}", "time", time, "level", LEVEL_NAMES[level], "program",
                  logger.program, "pid", (int)getpid(), "message", json_text(message));
    return json_dumps(entry, JSON_COMPACT);
}

static char *text_line(LogLevel level, const char *message)
{
    g_autofree char *text = text_printable(message, -1);
    if (logger.to_journal) {
        return g_steal_pointer(&text);
    }
    if (logger.style == LOG_STYLE_DAEMON) {
        g_autofree char *time = timestamp();
        return g_strdup_printf("%s %s %s: %s", time, logger.program, LEVEL_NAMES[level], text);
    }
    if (level == LOG_LEVEL_INFO) {
        return g_steal_pointer(&text);
    }
    static const TerminalStyle styles[] = {TERMINAL_DIM, TERMINAL_PLAIN, TERMINAL_YELLOW,
                                           TERMINAL_RED};
    return g_strdup_printf("%s%s:%s %s", terminal_style(stderr, styles[level]), LEVEL_NAMES[level],
                           terminal_style(stderr, TERMINAL_PLAIN), text);
}

/* Takes `text`. The journal adds the time and the program, and reads a priority off each line. */
static char *with_priority(LogLevel level, char *text)
{
    static const int priorities[] = {LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR};
    g_autofree char *separator = g_strdup_printf("\n<%d>", priorities[level]);
    GString *lines = g_string_new(text);
    g_free(text);
    g_string_replace(lines, "\n", separator, 0);
    return g_string_free(g_string_prepend(lines, separator + 1), FALSE);
}

static void erase_progress(void)
{
    if (logger.progress_shown) {
        fputs("\r\033[K", stderr);
        logger.progress_shown = false;
    }
}

void log_write(LogLevel level, const char *format, ...)
{
    if (level < logger.lowest) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *unmasked = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autofree char *message = secrets_mask(secrets, unmasked);
    g_autofree char *line = logger.json ? json_line(level, message) : text_line(level, message);
    if (logger.to_journal) {
        line = with_priority(level, line);
    }

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger.mutex);
    erase_progress();
    fprintf(stderr, "%s\n", line);
}

void log_warnings(const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++) {
        log_warning("%s", (const char *)texts->pdata[i]);
    }
}

void log_progress(const char *text)
{
    if (logger.json || !terminal_is_live(stderr)) {
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger.mutex);
    erase_progress();
    if (text != NULL) {
        g_autofree char *line = text_one_line(text);
        g_autofree char *fitted = text_shorten(line, terminal_width(stderr) - 1);
        fputs(fitted, stderr);
        logger.progress_shown = true;
    }
}
