/* Progress and diagnostics on stderr, safe from any thread. Control bytes are escaped.
 * PERFCTL_LOG sets the lowest level shown; PERFCTL_LOG_FORMAT=json makes one object a line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
} LogLevel;

typedef enum {
    LOG_STYLE_COMMAND, /* for a person: bare lines */
    LOG_STYLE_DAEMON,  /* for a file: time and program on each line; for the journal: a priority */
} LogStyle;

/* May be called again, by a command that turns into a daemon. `program` is not copied. */
void log_init(const char *program, LogStyle style);

void log_write(LogLevel level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)

/* One for each of the texts. */
void log_warnings(const GPtrArray *texts);

/* Shows one live line under the log, replacing the last; NULL clears it.
 * Does nothing unless stderr is a terminal that shows plain logs. */
void log_progress(const char *text);
