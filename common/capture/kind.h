/* Every kind of profile. To add one, define it in its own file and list it here. */
#pragma once

#include "capture/capture.h"
#include "profile/formats/load.h"
#include "run/process/usage.h"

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

/* What a session learns of its program from a run without any profiler. */
typedef struct {
    Usage usage;
    bool daemonized;
    bool has_symbols;
} PlainRun;

typedef struct {
    const char *name;
    unsigned heeds;
    bool joins_sessions;      /* trace.also may name it */
    bool needs_hooks;         /* a session records its trace build, and not the measurement build */
    const CaptureView *views; /* ended by one without a title; NULL if it has no stacks */

    /* Opens the subject, and leaves raw data in the folder. */
    bool (*record)(Capture *capture, GError **error);

    /* A finished profile. It needs only the folder, so another process may have recorded it. Fails
     * with CAPTURE_EMPTY if nothing was seen. */
    Profile *(*read)(Capture *capture, const ProfileOptions *options, GError **error);

    /* What stands out in such a profile, as in findings.h; or NULL. */
    const GArray *(*explain)(Arena *arena, const Profile *profile, const GPtrArray *threads);

    /* For sessions, or NULL: fits a request to the program. Fails where it would mislead. */
    bool (*plan)(const PlainRun *plain, CaptureRequest *request, GError **error);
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

/* One view of all that an unattended capture left in `folder`. */
Profile *capture_read(const CaptureKind *kind, const char *folder, const CaptureView *view,
                      GError **error);
