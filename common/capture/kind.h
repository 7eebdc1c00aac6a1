/* Every kind of profile. To add one, define it in its own file and list it here. */
#pragma once

#include "capture/capture.h"
#include "profile/formats/load.h"

/* clang-format off */
#define CAPTURE_KINDS(ROW) \
    ROW(cpu) \
    ROW(offcpu) \
    ROW(memory) \
    ROW(stacks) \
    ROW(trace) \
    ROW(counters)

/* clang-format on */

/* The parts of a CaptureRequest that only some kinds heed. */
typedef enum {
    HEEDS_FREQUENCY = 1 << 0,
    HEEDS_EVENT = 1 << 1,
    HEEDS_STACK_OPTIONS = 1 << 2, /* `call_graph` and `kernel` */
    HEEDS_DEBUGGER = 1 << 3,
    HEEDS_MIN_TIME = 1 << 4,
    HEEDS_COUNTER_OPTIONS = 1 << 5, /* `repeat`, `counters` and `per_core` */
} Heeds;

/* One of a kind's profiles. */
typedef struct {
    const char *cost; /* for ProfileOptions; NULL where there is only one */
    const char *title;
} CaptureView;

typedef struct {
    const char *name;
    unsigned heeds;
    bool joins_sessions;      /* trace.also may name it */
    const CaptureView *views; /* ended by one without a title; NULL if it has no stacks */

    /* Opens the subject, and leaves raw data in the folder. */
    bool (*record)(Capture *capture, GError **error);

    /* A finished profile. It needs only the folder, so another process may have recorded it. */
    Profile *(*read)(Capture *capture, const ProfileOptions *options, GError **error);

    /* What stands out in such a profile, as in findings.h; or NULL. */
    const GArray *(*explain)(Arena *arena, const Profile *profile, const GPtrArray *threads);
} CaptureKind;

#define DECLARE_KIND(name) extern const CaptureKind name##_kind;
CAPTURE_KINDS(DECLARE_KIND)
#undef DECLARE_KIND

/* Ends with NULL. */
extern const CaptureKind *const capture_kinds[];

/* Fails with ERROR_INPUT. */
const CaptureKind *capture_kind_find(const char *name, GError **error);

/* Records, and closes the subject whatever happens. */
bool capture_record(const CaptureKind *kind, Capture *capture, GError **error);
