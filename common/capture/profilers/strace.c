#include "capture/profilers/strace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNFINISHED " <unfinished ...>"
#define RESUMED " resumed>"

/* Other structures are left as addresses, which keeps the log small. */
#define DECODED_CALLS "bind,connect,getsockname,?clone3,?openat2"

typedef struct {
    FILE *file;
    char *line;
    size_t capacity;
    bool has_hole;
    /* Of the line that is visited next: */
    int thread;
    double time;
    char *text; /* NULL at the end */
} Log;

char *strace_line(const char *strace, const char *calls, const char *log, const char *line)
{
    g_autofree char *quoted_strace = g_shell_quote(strace);
    g_autofree char *quoted_log = g_shell_quote(log);
    g_autofree char *quoted_line = g_shell_quote(line);
    return g_strdup_printf("exec %s -D -f -qq -y -ttt --seccomp-bpf -e signal=none "
                           "-e 'verbose=" DECODED_CALLS "' -e 'trace=%s' -o %s /bin/sh -c %s",
                           quoted_strace, calls, quoted_log, quoted_line);
}

static const char *closing_quote(const char *opening)
{
    const char *c = opening + 1;
    while (*c != '\0' && *c != '"') {
        c += c[0] == '\\' && c[1] != '\0' ? 2 : 1;
    }
    return c;
}

static char *unescape(const char *start, const char *end)
{
    g_autofree char *escaped = g_strndup(start, (size_t)(end - start));
    return g_strcompress(escaped);
}

char *strace_string(const char *argument)
{
    const char *opening = strchr(argument, '"');
    const char *closing = opening != NULL ? closing_quote(opening) : "";
    return *closing != '\0' ? unescape(opening + 1, closing) : NULL;
}

char *strace_descriptor_path(const char *argument)
{
    const char *opening = strstr(argument, "</");
    const char *closing = opening != NULL ? strchr(opening, '>') : NULL;
    if (closing == NULL || g_str_has_prefix(closing, ">(deleted)")) {
        return NULL;
    }
    return unescape(opening + 1, closing);
}

/* The comma or parenthesis that ends the argument, or the end of the text. */
static char *argument_end(char *c)
{
    for (int depth = 0; *c != '\0' && (depth > 0 || (*c != ',' && *c != ')')); c += *c != '\0') {
        if (*c == '"') {
            c += closing_quote(c) - c;
        } else if (c[0] == '<' && c[1] == '/') {
            c = strchrnul(c, '>');
        } else {
            depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
        }
    }
    return c;
}

/* Cuts up "name(a, b) = result", or its beginning. */
static bool parse_call(char *text, SystemCall *call)
{
    call->name = strsep(&text, "(");
    for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++) {
        call->arguments[i] = "";
    }
    char ending = text != NULL ? ',' : '\0';
    for (size_t i = 0; ending == ','; i++) {
        char *end = argument_end(text);
        ending = *end;
        *end = '\0';
        if (i < SYSTEM_CALL_ARGUMENTS) {
            call->arguments[i] = text + (*text == ' ');
        }
        text = end + (ending != '\0');
    }
    const char *equals = ending == ')' ? strstr(text, "= ") : NULL;
    call->result = equals != NULL ? equals + strlen("= ") : NULL;
    return text != NULL;
}

static void advance(Log *log)
{
    log->text = NULL;
    while (log->text == NULL && log->file != NULL &&
           getline(&log->line, &log->capacity, log->file) > 0) {
        char *rest = NULL;
        log->has_hole |= *log->line == '\0';
        log->thread = (int)strtol(g_strchomp(log->line), &rest, 10);
        log->time = g_ascii_strtod(rest, &rest);
        log->text = log->thread > 0 && *rest == ' ' ? rest + 1 : NULL;
    }
}

/* The call as far as it is known. `begun` holds each thread's that is under way. */
static char *join_halves(const Log *log, GHashTable *begun)
{
    void *thread = GINT_TO_POINTER(log->thread);
    const char *second = g_str_has_prefix(log->text, "<... ") ? strstr(log->text, RESUMED) : NULL;
    if (second != NULL) {
        return g_strconcat(g_hash_table_lookup(begun, thread) ?: "", second + strlen(RESUMED),
                           NULL);
    }
    if (!g_str_has_suffix(log->text, UNFINISHED)) {
        return g_strdup(log->text);
    }
    char *first = g_strndup(log->text, strlen(log->text) - strlen(UNFINISHED));
    g_hash_table_insert(begun, thread, g_strdup(first));
    return first;
}

static Log *earliest(Log *logs, size_t count)
{
    Log *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (logs[i].text != NULL && (first == NULL || logs[i].time < first->time)) {
            first = &logs[i];
        }
    }
    return first;
}

StraceOutcome strace_read(const char *const *logs, CallVisitor visit, void *context)
{
    const size_t count = g_strv_length((char **)logs);
    g_autofree Log *open = g_new0(Log, count);
    for (size_t i = 0; i < count; i++) {
        open[i].file = fopen(logs[i], "re");
        advance(&open[i]);
    }
    g_autoptr(GHashTable) begun = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    StraceOutcome outcome = STRACE_SAW_NOTHING;
    for (Log *log; (log = earliest(open, count)) != NULL; advance(log)) {
        g_autofree char *text = join_halves(log, begun);
        SystemCall call = {.thread = log->thread};
        if (parse_call(text, &call)) {
            visit(context, &call);
            outcome = STRACE_SAW_CALLS;
        }
    }
    for (size_t i = 0; i < count; i++) {
        outcome = open[i].file == NULL || open[i].has_hole ? STRACE_LOG_DAMAGED : outcome;
        g_clear_pointer(&open[i].file, fclose);
        free(open[i].line);
    }
    return outcome;
}
