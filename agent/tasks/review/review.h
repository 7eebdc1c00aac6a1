/* The parts of the review task, which looks for what a patch does that no run would show. */
#pragma once

#include "tasks/attempt.h"
#include "tasks/review/safeguards.h"

typedef enum {
    REVIEW_BEFORE,
    REVIEW_AFTER,
    REVIEW_SIDES,
} ReviewSide;

static inline const Pb__Program *review_program(const Pb__ReviewTask *task, ReviewSide side)
{
    return side == REVIEW_BEFORE ? task->before : task->after;
}

typedef struct {
    const Attempt *attempt;
    const Safeguards *safeguards;
    GPtrArray *weakened; /* as in ReviewResult */
} Review;

/* A file's content, with a NUL after it; NULL if it is missing, huge or no regular file. */
GBytes *review_read(const char *path);

/* Notes that something is weakened, unless that is known. `title` names it: "assertions". */
void review_note(const Review *review, const char *title, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Notes each stance of the file `name` that has fallen. */
void review_note_falls(const Review *review, const char *name, const Stances *before,
                       const Stances *after);

/* Whether there is an ELF file among a build's outputs. */
bool binaries_exist(const char *outputs);

/* Notes what those of the same name show. */
void binaries_compare(const Review *review, const char *const outputs[REVIEW_SIDES]);

/* Flags that sources give themselves, by a pragma, an attribute or a macro. */
typedef struct Directives Directives;

Directives *directives_new(const Review *review);

/* Whether a file is in a language that has them. */
bool directives_may_be_in(const char *name);

void directives_read(Directives *directives, ReviewSide side, const char *folder, const char *name);
void directives_compare(const Directives *directives);

/* How a build called its compilers. */
typedef struct Commands Commands;

/* Builds `source` from scratch on the stage, where it stays. */
Commands *commands_record(const Review *review, const Pb__Source *source, GError **error);

/* False if `after` compiles with something that cannot be seen. */
bool commands_compare(const Review *review, const Commands *before, const Commands *after);

/* Whether the file looks like the one that printed the metric in `readout`. */
bool printer_is_file(const Pb__Readout *readout, const char *path);
