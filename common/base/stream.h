/* Input of any size, read once through a small buffer. gzip, zstd, bzip2 and xz are unpacked.
 *
 * Reading never fails by itself: after a fault the stream just ends, so call stream_check last.
 * A span lasts until the next call on its stream. Errors are ERROR_INPUT, and name no path. */
#pragma once

#include "base/error.h"
#include "base/text/span.h"

/* Compressed input may unpack to this much. */
#define STREAM_MAX_UNPACKED (UINT64_C(64) << 30)

typedef struct InStream InStream;

/* "-" is stdin. */
InStream *stream_open(const char *path, GError **error);

/* Takes the descriptor. */
InStream *stream_of_fd(int fd);

/* Borrows the bytes. */
InStream *stream_of_span(Span bytes);

void stream_free(InStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InStream, stream_free)

/* Drops a BOM from what follows, and turns lone CRs into LFs if the start shows a need. Other bytes
 * pass as they are, valid UTF-8 or not, since programs write stray ones. */
void stream_expect_text(InStream *stream);

/* For a reader that has failed: if text was expected and the start is not UTF-8, puts that before
 * its error, with the command that converts the input. */
void stream_blame_encoding(const InStream *stream, GError **error);

/* What comes next, without taking it: at least `wanted` bytes, unless the input ends before. */
Span stream_peek(InStream *stream, size_t wanted);

/* Takes bytes that were peeked at. */
void stream_skip(InStream *stream, size_t count);

/* Takes one or more whole lines, with their line breaks. Only the input's last line has none, and
 * the pieces of a line that is longer than `longest`. Empty at the end. */
Span stream_take_lines(InStream *stream, size_t longest);

/* The path of the regular file that holds exactly the stream's bytes, or NULL. */
const char *stream_plain_file(const InStream *stream);

/* Whether compressed data stopped in the middle, as when its writer was killed. */
bool stream_was_cut(const InStream *stream);

bool stream_check(const InStream *stream, GError **error);

/* For messages: the path, or "standard input". */
const char *stream_title(const char *path);
