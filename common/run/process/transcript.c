#include "run/process/transcript.h"

#include "base/files.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/process/plain_text.h"

enum {
    LOG_HEAD_BYTES = 4 * 1000 * 1000,
    KEPT_BYTES = 64 * 1024,
    TAIL_BYTES = 4096,
    TAIL_LINES = 30,

    /* With what shows whether a cut runs through a secret. */
    HEAD_ROOM = LOG_HEAD_BYTES + SECRETS_MARGIN,
    KEPT_ROOM = KEPT_BYTES + SECRETS_MARGIN,
};

struct Transcript {
    int log_fd;
    uint64_t total;
    GString *head; /* the first HEAD_ROOM, if there is a log */
    GString *kept; /* at least the last KEPT_ROOM */
    /* Each stream's last line waits for its end, so that the other's output cannot split it. */
    GString *unended[STREAM_COUNT];
};

Transcript *transcript_new(Arena *arena, int log_fd)
{
    return arena_value(arena, Transcript,
                       {.log_fd = log_fd,
                        .head = arena_string(arena),
                        .kept = arena_string(arena),
                        .unended = {arena_string(arena), arena_string(arena)}});
}

static void keep(Transcript *transcript, const char *data, size_t length)
{
    if (transcript->log_fd > 0) {
        g_string_append_len(transcript->head, data,
                            (gssize)MIN(length, HEAD_ROOM - transcript->head->len));
    }
    transcript->total += length;
    GString *kept = transcript->kept;
    const size_t wanted = MIN(length, KEPT_ROOM);
    g_string_append_len(kept, data + length - wanted, (gssize)wanted);
    if (wanted < length || kept->len > 2 * KEPT_ROOM) {
        g_string_erase(kept, 0, (gssize)(kept->len - KEPT_ROOM));
    }
}

static void keep_unended(Transcript *transcript, Stream stream)
{
    GString *unended = transcript->unended[stream];
    keep(transcript, unended->str, unended->len);
    g_string_truncate(unended, 0);
}

void transcript_add(Transcript *transcript, Stream stream, const char *data, size_t length)
{
    const char *newline = memrchr(data, '\n', length);
    const size_t ended = newline != NULL ? (size_t)(newline + 1 - data) : 0;
    if (ended > 0 || transcript->unended[stream]->len > KEPT_BYTES) {
        keep_unended(transcript, stream);
        keep(transcript, data, ended);
    }
    g_string_append_len(transcript->unended[stream], data + ended, (gssize)(length - ended));
}

static Span span_of_string(const GString *text)
{
    return (Span){text->str, text->str + text->len};
}

/* Of the bytes from `start` to `end`: masked, and if `plain` or if color codes within a secret
 * would hide it, without those. */
static GString *shown_part(const GString *text, size_t start, size_t end, bool plain)
{
    g_autoptr(Secrets) secrets = secrets_in_force();
    g_autoptr(GString) masked = g_string_new(NULL);
    secrets_append_masked(secrets, masked, span_of_string(text),
                          (Span){text->str + start, text->str + end});
    g_autoptr(GString) stripped = g_string_new(NULL);
    plain_text_append(stripped, &(PlainState){PLAIN_TEXT}, masked->str, masked->len);
    g_autoptr(GString) both = g_string_new(NULL);
    secrets_append_masked(secrets, both, span_of_string(stripped), span_of_string(stripped));
    return plain || !g_string_equal(both, stripped) ? g_steal_pointer(&both)
                                                    : g_steal_pointer(&masked);
}

static void write_log(const Transcript *transcript)
{
    const size_t first = MIN(transcript->total, LOG_HEAD_BYTES);
    g_autoptr(GString) log = shown_part(transcript->head, 0, first, false);
    const uint64_t unlogged = transcript->total - first;
    const size_t last = MIN(unlogged, KEPT_BYTES);
    if (last < unlogged) {
        g_string_append_printf(log, "\n[%s of output left out]\n",
                               units_bytes(unlogged - last).text);
    }
    const GString *kept = transcript->kept;
    g_autoptr(GString) ending = shown_part(kept, kept->len - last, kept->len, false);
    g_string_append_len(log, ending->str, (gssize)ending->len);
    fd_write_all(transcript->log_fd, log->str, log->len);
}

char *transcript_finish(Transcript *transcript)
{
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        keep_unended(transcript, stream);
    }
    if (transcript->log_fd > 0) {
        write_log(transcript);
    }
    const GString *kept = transcript->kept;
    g_autoptr(GString) plain =
        shown_part(kept, kept->len - MIN(kept->len, KEPT_BYTES), kept->len, true);
    size_t end = plain->len;
    while (end > 0 && g_ascii_isspace(plain->str[end - 1])) {
        end--;
    }
    size_t start = end;
    for (int lines = 1; start > 0 && end - start < TAIL_BYTES; start--) {
        if (plain->str[start - 1] == '\n' && ++lines > TAIL_LINES) {
            break;
        }
    }
    return text_printable(plain->str + start, (gssize)(end - start));
}
