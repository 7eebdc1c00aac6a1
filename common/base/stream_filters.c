#include "base/stream_filters.h"

/* Not libarchive's filters: its gzip checks no CRC, so damaged figures would pass for whole ones,
 * and it drops the last 64 kB before a cut. */
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

typedef struct {
    Filter filter;
    z_stream state;
} Gzip;

static ssize_t gzip_convert(Filter *filter, Span *in, char *out, size_t room, GError **error)
{
    z_stream *state = &((Gzip *)filter)->state;
    /* Another member may follow the last, or zeros that pad the file. */
    while (!filter->is_unfinished && !span_is_empty(*in) && *in->start == '\0') {
        in->start++;
    }
    if (!filter->is_unfinished && (span_is_empty(*in) || inflateReset(state) != Z_OK)) {
        return 0;
    }
    state->next_in = (const Bytef *)in->start;
    state->avail_in = (uInt)MIN(span_length(*in), UINT_MAX);
    state->next_out = (Bytef *)out;
    state->avail_out = (uInt)MIN(room, UINT_MAX);
    const int status = inflate(state, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        error_set(error, ERROR_INPUT, "the gzip data is damaged (%s)",
                  state->msg != NULL ? state->msg : zError(status));
        return -1;
    }
    filter->is_unfinished = status != Z_STREAM_END;
    in->start = (const char *)state->next_in;
    return (char *)state->next_out - out;
}

static void gzip_free(Filter *filter)
{
    inflateEnd(&((Gzip *)filter)->state);
    g_free(filter);
}

typedef struct {
    Filter filter;
    ZSTD_DCtx *state;
} Zstd;

static ssize_t zstd_convert(Filter *filter, Span *in, char *out, size_t room, GError **error)
{
    if (!filter->is_unfinished && span_is_empty(*in)) {
        return 0;
    }
    ZSTD_inBuffer from = {in->start, span_length(*in), 0};
    ZSTD_outBuffer to = {.size = room};
    to.dst = out;
    const size_t status = ZSTD_decompressStream(((Zstd *)filter)->state, &to, &from);
    if (ZSTD_isError(status)) {
        error_set(error, ERROR_INPUT, "the zstd data is damaged (%s)", ZSTD_getErrorName(status));
        return -1;
    }
    filter->is_unfinished = status != 0;
    in->start += from.pos;
    return (ssize_t)to.pos;
}

static void zstd_free(Filter *filter)
{
    ZSTD_freeDCtx(((Zstd *)filter)->state);
    g_free(filter);
}

Filter *filter_for_compression(Span start)
{
    if (span_starts_with(start, "\x1f\x8b")) {
        Gzip *gzip = g_new0(Gzip, 1);
        gzip->filter = (Filter){.convert = gzip_convert, .free = gzip_free};
        inflateInit2(&gzip->state, GZIP_WINDOW_BITS);
        return &gzip->filter;
    }
    if (span_starts_with(start, "\x28\xb5\x2f\xfd")) {
        Zstd *zstd = g_new(Zstd, 1);
        *zstd = (Zstd){{.convert = zstd_convert, .free = zstd_free}, ZSTD_createDCtx()};
        return &zstd->filter;
    }
    return NULL;
}

static void plain_free(Filter *filter)
{
    g_free(filter);
}

static ssize_t carriage_returns_convert(Filter *filter G_GNUC_UNUSED, Span *in, char *out,
                                        size_t room, GError **error G_GNUC_UNUSED)
{
    const size_t length = MIN(span_length(*in), room);
    for (size_t i = 0; i < length; i++) {
        out[i] = (char)(in->start[i] == '\r' ? '\n' : in->start[i]);
    }
    in->start += length;
    return (ssize_t)length;
}

Filter *filter_for_carriage_returns(Span start)
{
    if (span_find(start, "\n") != NULL || span_find(start, "\r") == NULL) {
        return NULL;
    }
    Filter *filter = g_new(Filter, 1);
    *filter = (Filter){.convert = carriage_returns_convert, .free = plain_free};
    return filter;
}
