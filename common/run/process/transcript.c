#include "run/process/transcript.h"

#include "base/files.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/process/plain_text.h"

enum {
    LOG_HEAD_BYTES = 4 * 1000 * 1000,
    KEPT_BYTES = 64 * 1024,
    TAIL_BYTES = 4096,
    TAIL_LINES = 30,
};

struct Transcript {
    int log_fd;
    uint64_t total;
    GString *kept; /* at least the last KEPT_BYTES */
};

Transcript *transcript_new(Arena *arena, int log_fd)
{
    return arena_value(arena, Transcript, {.log_fd = log_fd, .kept = arena_string(arena)});
}

static void write_log(Transcript *transcript, const char *data, size_t length)
{
    if (transcript->log_fd > 0 && !fd_write_all(transcript->log_fd, data, length)) {
        transcript->log_fd = 0;
    }
}

void transcript_add(Transcript *transcript, const char *data, size_t length)
{
    if (transcript->total < LOG_HEAD_BYTES) {
        write_log(transcript, data, MIN(length, LOG_HEAD_BYTES - transcript->total));
    }
    transcript->total += length;
    GString *kept = transcript->kept;
    const size_t wanted = MIN(length, KEPT_BYTES);
    g_string_append_len(kept, data + length - wanted, (gssize)wanted);
    if (wanted < length || kept->len > 2 * KEPT_BYTES) {
        g_string_erase(kept, 0, (gssize)(kept->len - KEPT_BYTES));
    }
}

static void finish_log(Transcript *transcript)
{
    if (transcript->total <= LOG_HEAD_BYTES) {
        return;
    }
    const uint64_t unlogged = transcript->total - LOG_HEAD_BYTES;
    const size_t length = MIN(unlogged, transcript->kept->len);
    if (length < unlogged) {
        g_autoptr(GString) gap = g_string_new(NULL);
        g_string_printf(gap, "\n[%s of output left out]\n", units_bytes(unlogged - length).text);
        write_log(transcript, gap->str, gap->len);
    }
    write_log(transcript, transcript->kept->str + transcript->kept->len - length, length);
}

char *transcript_finish(Transcript *transcript)
{
    finish_log(transcript);
    g_autoptr(GString) plain = g_string_new(NULL);
    plain_text_append(plain, &(PlainState){PLAIN_TEXT}, transcript->kept->str,
                      transcript->kept->len);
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
