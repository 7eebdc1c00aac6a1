#include "base/stream.h"

#include "base/files.h"
#include "base/text/text.h"
#include "base/text/units.h"

#define ZLIB_CONST
#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum {
    CHUNK = 128 * 1024, /* stays in the processor's cache while it is parsed */
    LONGEST_MAGIC = 4,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    MOST_COMPRESSIONS = 2, /* as in a pprof file that was gzipped once more */
    /* Real logs and profiles shrink far less. Only large input is held to it. */
    LARGEST_RATIO = 500,
    BYTES_AT_ANY_RATIO = 2000 * 1000 * 1000,
};

/* Takes from the front of `in`, and returns how many bytes it wrote, up to a CHUNK. It may set the
 * stream's fault. */
typedef size_t (*Filter)(InStream *stream, Span *in, char *out);

/* Its bytes come from `inner` through `filter`, or from `fd`, or are all in `unread` at once. */
struct InStream {
    InStream *inner;
    Filter filter;
    z_stream *gzip;
    ZSTD_DCtx *zstd;
    struct archive *archive; /* for bzip2 and xz, in place of a filter */
    bool is_unfinished;      /* the filter's input must not end here */
    Fd fd;
    char *plain_file;

    char *buffer;
    size_t capacity;
    Span unread;
    uint64_t produced;
    bool has_ended, was_cut;
    GError *fault;
    GError *not_text; /* about its start */
};

/* Not libarchive's filters: its gzip checks no CRC, so damaged figures would pass for whole ones,
 * and it drops the last 64 kB before a cut. */
static size_t unpack_gzip(InStream *stream, Span *in, char *out)
{
    z_stream *state = stream->gzip;
    /* Another member may follow the last, or zeros that pad the file. */
    while (!stream->is_unfinished && !span_is_empty(*in) && *in->start == '\0') {
        in->start++;
    }
    if (!stream->is_unfinished && (span_is_empty(*in) || inflateReset(state) != Z_OK)) {
        return 0;
    }
    state->next_in = (const Bytef *)in->start;
    state->avail_in = (uInt)MIN(span_length(*in), UINT_MAX);
    state->next_out = (Bytef *)out;
    state->avail_out = CHUNK;
    const int status = inflate(state, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        error_set(&stream->fault, ERROR_INPUT, "the gzip data is damaged (%s)",
                  state->msg != NULL ? state->msg : zError(status));
        return 0;
    }
    stream->is_unfinished = status != Z_STREAM_END;
    in->start = (const char *)state->next_in;
    return CHUNK - state->avail_out;
}

static size_t unpack_zstd(InStream *stream, Span *in, char *out)
{
    if (!stream->is_unfinished && span_is_empty(*in)) {
        return 0;
    }
    ZSTD_inBuffer from = {in->start, span_length(*in), 0};
    ZSTD_outBuffer to = {.size = CHUNK};
    to.dst = out;
    const size_t status = ZSTD_decompressStream(stream->zstd, &to, &from);
    if (ZSTD_isError(status)) {
        error_set(&stream->fault, ERROR_INPUT, "the zstd data is damaged (%s)",
                  ZSTD_getErrorName(status));
        return 0;
    }
    stream->is_unfinished = status != 0;
    in->start += from.pos;
    return to.pos;
}

static la_ssize_t feed_archive(struct archive *archive G_GNUC_UNUSED, void *inner, const void **out)
{
    const Span bytes = stream_peek(inner, 1);
    stream_skip(inner, span_length(bytes));
    *out = bytes.start;
    return (la_ssize_t)span_length(bytes);
}

static size_t read_archive(InStream *stream, char *out)
{
    struct archive *archive = stream->archive;
    struct archive_entry *entry = NULL;
    const bool is_open =
        stream->produced > 0 ||
        (archive_read_open(archive, stream->inner, NULL, feed_archive, NULL) == 0 &&
         archive_read_next_header(archive, &entry) == ARCHIVE_OK);
    const la_ssize_t length = is_open ? archive_read_data(archive, out, CHUNK) : -1;
    if (length < 0) {
        error_set(&stream->fault, ERROR_INPUT, "the compressed data is damaged or cut short (%s)",
                  archive_error_string(archive) ?: "it holds nothing");
    }
    return (size_t)MAX(length, 0);
}

static size_t replace_carriage_returns(InStream *stream G_GNUC_UNUSED, Span *in, char *out)
{
    const size_t length = MIN(span_length(*in), CHUNK);
    for (size_t i = 0; i < length; i++) {
        out[i] = (char)(in->start[i] == '\r' ? '\n' : in->start[i]);
    }
    in->start += length;
    return length;
}

static size_t read_file(InStream *stream, char *out)
{
    const ssize_t length = TEMP_FAILURE_RETRY(read(stream->fd, out, CHUNK));
    if (length < 0) {
        error_set(&stream->fault, ERROR_INPUT, "cannot be read: %s", g_strerror(errno));
    }
    return (size_t)MAX(length, 0);
}

static size_t read_filtered(InStream *stream, char *out)
{
    for (;;) {
        const Span offered = stream_peek(stream->inner, LONGEST_MAGIC);
        Span rest = offered;
        const size_t length = stream->filter(stream, &rest, out);
        stream_skip(stream->inner, (size_t)(rest.start - offered.start));
        if (length != 0 || stream->fault != NULL) {
            return length;
        }
        if (rest.start == offered.start) {
            stream->was_cut = stream->is_unfinished;
            return 0;
        }
    }
}

/* Returns where a chunk fits behind what is unread. */
static char *make_room(InStream *stream)
{
    const size_t length = span_length(stream->unread);
    if (stream->buffer != NULL && stream->unread.start != stream->buffer) {
        memmove(stream->buffer, stream->unread.start, length);
    }
    if (stream->capacity < length + CHUNK) {
        stream->capacity = MAX(length + CHUNK, stream->capacity + stream->capacity / 2);
        stream->buffer = g_realloc(stream->buffer, stream->capacity);
    }
    stream->unread = (Span){stream->buffer, stream->buffer + length};
    return stream->buffer + length;
}

static void check_unpacked(InStream *stream)
{
    const InStream *source = stream;
    while (source->inner != NULL) {
        source = source->inner;
    }
    if (stream->produced > STREAM_MAX_UNPACKED) {
        error_set(&stream->fault, ERROR_INPUT,
                  "it unpacks to more than the limit of %s. If that is right, unpack it first",
                  units_bytes((double)STREAM_MAX_UNPACKED).text);
    } else if (stream->produced > BYTES_AT_ANY_RATIO &&
               stream->produced / LARGEST_RATIO > source->produced) {
        error_set(&stream->fault, ERROR_INPUT,
                  "it unpacks to more than %s, and to more than the limit of %d times its size. If "
                  "that is right, unpack it first",
                  units_bytes(BYTES_AT_ANY_RATIO).text, LARGEST_RATIO);
    }
}

static void read_more(InStream *stream)
{
    char *out = make_room(stream);
    const size_t length = stream->archive != NULL  ? read_archive(stream, out)
                          : stream->filter != NULL ? read_filtered(stream, out)
                                                   : read_file(stream, out);
    stream->unread.end += length;
    stream->produced += length;
    if (stream->inner != NULL && stream->fault == NULL) {
        check_unpacked(stream);
    }
    stream->has_ended = length == 0 || stream->fault != NULL;
}

/* Puts a filter before the reader. */
static void add_filter(InStream *stream, Filter filter)
{
    InStream *inner = g_memdup2(stream, sizeof *stream);
    *stream = (InStream){.inner = inner, .filter = filter, .fd = -1, .unread = span_of("")};
}

static InStream *stream_new(InStream source)
{
    InStream *stream = g_memdup2(&source, sizeof source);
    for (int i = 0; i < MOST_COMPRESSIONS; i++) {
        const Span start = stream_peek(stream, LONGEST_MAGIC);
        if (span_starts_with(start, "\x1f\x8b")) {
            add_filter(stream, unpack_gzip);
            stream->gzip = g_new0(z_stream, 1);
            inflateInit2(stream->gzip, GZIP_WINDOW_BITS);
        } else if (span_starts_with(start, "\x28\xb5\x2f\xfd")) {
            add_filter(stream, unpack_zstd);
            stream->zstd = ZSTD_createDCtx();
        } else if (span_starts_with(start, "BZh") || span_starts_with(start, "\3757zX")) {
            add_filter(stream, NULL);
            stream->archive = archive_read_new();
            archive_read_support_filter_bzip2(stream->archive);
            archive_read_support_filter_xz(stream->archive);
            archive_read_support_format_raw(stream->archive);
        }
    }
    return stream;
}

InStream *stream_of_fd(int fd)
{
    return stream_new((InStream){.fd = fd, .unread = span_of("")});
}

InStream *stream_of_span(Span bytes)
{
    return stream_new(
        (InStream){.fd = -1, .unread = bytes, .produced = span_length(bytes), .has_ended = true});
}

InStream *stream_open(const char *path, GError **error)
{
    const bool is_stdin = g_str_equal(path, "-");
    const int fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, ERROR_INPUT, "cannot be opened: %s", g_strerror(errno));
        return NULL;
    }
    struct stat status;
    const bool is_plain = !is_stdin && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    return stream_new((InStream){
        .fd = fd, .plain_file = is_plain ? g_strdup(path) : NULL, .unread = span_of("")});
}

void stream_free(InStream *stream)
{
    while (stream != NULL) {
        g_autofree InStream *outer = stream;
        stream = outer->inner;
        inflateEnd(outer->gzip);
        g_free(outer->gzip);
        ZSTD_freeDCtx(outer->zstd);
        g_clear_pointer(&outer->archive, archive_read_free);
        fd_close(&outer->fd);
        g_free(outer->plain_file);
        g_free(outer->buffer);
        g_clear_error(&outer->fault);
        g_clear_error(&outer->not_text);
    }
}

void stream_expect_text(InStream *stream)
{
    Span start = stream_peek(stream, CHUNK);
    if (span_find(start, "\n") == NULL && span_find(start, "\r") != NULL) {
        add_filter(stream, replace_carriage_returns);
        start = stream_peek(stream, CHUNK);
    }
    if (!stream->has_ended) { /* perhaps in the middle of a character */
        start.end = memrchr(start.start, '\n', span_length(start)) ?: start.end;
    }
    text_check(start, &stream->not_text);
    span_take(&stream->unread, TEXT_BOM);
}

void stream_blame_encoding(const InStream *stream, GError **error)
{
    if (stream->not_text != NULL) {
        g_prefix_error(error, "%s.\nAs it is, ", stream->not_text->message);
    }
}

Span stream_peek(InStream *stream, size_t wanted)
{
    while (span_length(stream->unread) < wanted && !stream->has_ended) {
        read_more(stream);
    }
    return stream->unread;
}

void stream_skip(InStream *stream, size_t count)
{
    stream->unread.start += count;
}

Span stream_take_lines(InStream *stream, size_t longest)
{
    for (size_t searched = 0;;) {
        Span lines = stream_peek(stream, searched + 1);
        const size_t length = span_length(lines);
        const char *newline =
            length > searched ? memrchr(lines.start + searched, '\n', length - searched) : NULL;
        if (newline != NULL || length == searched || length > longest) {
            lines.end = newline != NULL ? newline + 1 : lines.end;
            stream->unread.start = lines.end;
            return lines;
        }
        searched = length;
    }
}

const char *stream_plain_file(const InStream *stream)
{
    return stream->plain_file;
}

bool stream_was_cut(const InStream *stream)
{
    while (stream != NULL && !stream->was_cut) {
        stream = stream->inner;
    }
    return stream != NULL;
}

bool stream_check(const InStream *stream, GError **error)
{
    const GError *innermost = NULL;
    for (; stream != NULL; stream = stream->inner) {
        innermost = stream->fault != NULL ? stream->fault : innermost;
    }
    return innermost == NULL || error_set(error, ERROR_INPUT, "%s", innermost->message);
}

const char *stream_title(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}
