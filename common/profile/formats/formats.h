/* Every format of profile files, in the order in which they are tried: the binary ones first. */
#pragma once

#include "profile/formats/load.h"

/* Collapsed stacks, flamegraph.pl's `outer;inner;leaf COUNT`, have no escape, so a semicolon in a
 * name is written as U+037E, which looks the same and which the reader turns back. */
#define COLLAPSED_SEMICOLON "\xcd\xbe"

/* clang-format off */
#define PROFILE_FORMATS(ROW) \
    ROW(packed) \
    ROW(perf_data) \
    ROW(jfr) \
    ROW(gperftools) \
    ROW(pprof) \
    ROW(json) \
    ROW(heaptrack) \
    ROW(tracy) \
    ROW(callgrind) \
    ROW(perf_script) \
    ROW(backtraces) \
    ROW(collapsed)

/* clang-format on */

#define DECLARE_FORMAT(name) extern const ProfileFormat name##_format;
PROFILE_FORMATS(DECLARE_FORMAT)
#undef DECLARE_FORMAT

/* For readers: the index of `options->cost` among `names` (ended by NULL), or `usual` if none was
 * asked for. Otherwise -1, and an error that lists the names. */
int format_choose_cost(const ProfileOptions *options, const char *const *names, int usual,
                       GError **error);

/* "These can be read ...", with every format's name. */
char *format_list(void);

/* For readers that need all of the input at once. */
bool format_read_whole(InStream *input, Span *content, GError **error);

/* For load.c: the folder that `uftrace record` writes, as an unfinished profile, with files and
 * lines unless `options` skips them. */
Profile *uftrace_read(const char *folder, const ProfileOptions *options, GError **error);
