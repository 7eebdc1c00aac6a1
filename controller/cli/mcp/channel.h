/* JSON-RPC's way in and out: one message a line, on what were standard input and output. Opening it
 * points those elsewhere, so that nothing else in this process or its children can disturb it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"

typedef struct Channel Channel;

Channel *channel_open(Arena *arena, GError **error);

/* False at the end of input. A line that is not JSON gives NULL in `message`, and ERROR_INPUT. */
bool channel_read(Channel *channel, json_t **message, GError **error);

/* Takes the message. Safe from any thread. */
void channel_write(Channel *channel, json_t *message);

/* The responses to one line, which may be a batch of requests. They are written when its last
 * reference goes. Safe from any thread. */
typedef struct Responses Responses;

Responses *responses_new(Channel *channel, bool is_batch);
Responses *responses_ref(Responses *responses);
void responses_unref(Responses *responses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Responses, responses_unref)

/* These borrow `id`, which is NULL if it is unknown, and take `result` and `data` (or NULL). */
void responses_add_result(Responses *responses, json_t *id, json_t *result);
void responses_add_error(Responses *responses, json_t *id, int code, const char *message,
                         json_t *data);
