#include "cli/mcp/channel.h"

#include "base/files.h"
#include "base/text/units.h"
#include "project/patch/patch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The largest patch, with room for escapes. */
static const size_t LONGEST_LINE = (size_t)4 * PATCH_MAX_BYTES;

struct Channel {
    FILE *in;
    bool is_in_long_line;
    Fd out;
    GMutex writing;
};

struct Responses {
    Channel *channel;
    bool is_batch;
    json_t *list; /* guarded by the channel's mutex */
};

static void channel_close(void *data)
{
    Channel *channel = data;
    g_clear_pointer(&channel->in, fclose);
    fd_close(&channel->out);
    g_mutex_clear(&channel->writing);
}

Channel *channel_open(Arena *arena, GError **error)
{
    g_auto(Fd) nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    Channel *channel = arena_keep(arena, arena_array(arena, Channel, 1), channel_close);
    g_mutex_init(&channel->writing);
    channel->out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    channel->in = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "r");
    if (channel->in == NULL || channel->out < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        error_set_errno(error, "cannot take over standard input and output");
        return NULL;
    }
    return channel;
}

/* Stops one byte past the limit, so that a line is refused even if it never ends. The next call
 * passes over its rest. */
static bool read_line(Channel *channel, GString *line)
{
    int next = 0;
    while (channel->is_in_long_line && (next = getc_unlocked(channel->in)) != EOF && next != '\n') {
    }
    g_string_truncate(line, 0);
    while (line->len <= LONGEST_LINE && (next = getc_unlocked(channel->in)) != EOF &&
           next != '\n') {
        g_string_append_c(line, (char)next);
    }
    channel->is_in_long_line = line->len > LONGEST_LINE;
    return next != EOF || line->len > 0;
}

bool channel_read(Channel *channel, json_t **message, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    do {
        if (!read_line(channel, line)) {
            return false;
        }
    } while (!channel->is_in_long_line && strspn(line->str, " \t\r") == line->len);
    json_error_t problem;
    const bool fits = !channel->is_in_long_line;
    *message = fits ? json_loadb(line->str, line->len, JSON_DECODE_ANY, &problem) : NULL;
    if (!fits) {
        error_set(error, ERROR_INPUT, "the message is larger than the limit of %s",
                  units_bytes((double)LONGEST_LINE).text);
    } else if (*message == NULL) {
        error_set(error, ERROR_INPUT, "each line must be one JSON value: %s", problem.text);
    }
    return true;
}

void channel_write(Channel *channel, json_t *message)
{
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    json_decref(message);
    g_mutex_lock(&channel->writing);
    /* If the client has gone, so has its end of our input, and that ends the server. */
    fd_write_all(channel->out, line, strlen(line));
    g_mutex_unlock(&channel->writing);
}

Responses *responses_new(Channel *channel, bool is_batch)
{
    Responses *responses = g_atomic_rc_box_new(Responses);
    *responses = (Responses){channel, is_batch, json_array()};
    return responses;
}

Responses *responses_ref(Responses *responses)
{
    return g_atomic_rc_box_acquire(responses);
}

static void send_all(void *data)
{
    Responses *responses = data;
    json_t *list = responses->list;
    if (json_array_size(list) > 0) {
        channel_write(responses->channel,
                      json_incref(responses->is_batch ? list : json_array_get(list, 0)));
    }
    json_decref(list);
}

void responses_unref(Responses *responses)
{
    g_atomic_rc_box_release_full(responses, send_all);
}

static void add(Responses *responses, json_t *id, const char *key, json_t *value)
{
    json_t *response = json_pack("{ss sO* so}", "jsonrpc", "2.0", "id", id, key, value);
    g_mutex_lock(&responses->channel->writing);
    json_array_append_new(responses->list, response);
    g_mutex_unlock(&responses->channel->writing);
}

void responses_add_result(Responses *responses, json_t *id, json_t *result)
{
    add(responses, id, "result", result);
}

void responses_add_error(Responses *responses, json_t *id, int code, const char *message,
                         json_t *data)
{
    add(responses, id, "error",
        json_pack("{si so so*}", "code", code, "message", json_text(message), "data", data));
}
