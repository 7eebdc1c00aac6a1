/* What the readers of sampled stacks share. Private to this folder. */
#pragma once

#include "base/text/span.h"
#include "profile/code_lines.h"

/* As profile_intern. Either may be empty: code without a symbol is named after its module, as in
 * "[libz.so.1]", or else "[unknown]". */
FunctionId frames_intern(Profile *profile, Span symbol, Span module);

/* Cuts the last "->Class::method" off, as Java's perf maps name what is inlined. Empty if none. */
Span frames_take_inlined(Span *symbol, Span module);

/* Sets a function's place in the source, unless it has one or `file` is empty. */
void frames_locate(Profile *profile, FunctionId function, Span file, uint64_t line);

/* For formats that tell only the lines of samples: the lowest stands for the function's own. `file`
 * may be NULL, and `line` 0. */
void frames_locate_lowest(Profile *profile, FunctionId function, const char *file, uint32_t line);

/* As profile_line. */
LineId frames_line(Profile *profile, FunctionId function, Span file, uint64_t line);

/* As thread_weigh_stack for an array of LineId, which it empties. */
void frames_take_lines(ProfileThread *thread, GArray *lines, double weight);

/* Adds to an array of FunctionId, unless that makes the stack too deep. */
bool frames_push(GArray *frames, FunctionId function, GError **error);

/* Finds or adds the stack that `frames` lists, leaf first, and empties the array. No frames at all
 * stand for "[unknown]". Past a limit: NULL. The node moves as the tree grows. */
CallNode *frames_take_stack(Profile *profile, ProfileThread *thread, GArray *frames,
                            GError **error);

/* If no thread has a pid, gives them all the lowest tid, which a first thread usually has. */
void frames_guess_pids(Profile *profile);
