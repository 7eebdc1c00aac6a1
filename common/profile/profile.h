/* The one profile model: a calling-context tree for each thread, over a shared table of functions.
 *
 * To get one, see load.h. To write a reader:
 *
 *     g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
 *     ProfileThread *thread = profile_thread(profile, tid, pid);
 *     NodeId node = NODE_ROOT;
 *     for each frame, outermost first:
 *         node = call_tree_child(thread->tree, node, profile_intern(profile, symbol, NULL), error);
 *     thread->tree->nodes[node].self += weight;
 *
 * and return it; profile_load calls profile_finish. code_lines.h adds each sample's lines. A
 * finished profile is only read, and may be shared between threads. Its strings are users' bytes:
 * they may hold anything but NUL. */
#pragma once

#include "profile/tree.h"

/* Input past these limits is refused. */
#define PROFILE_MAX_THREADS 200000U
#define PROFILE_MAX_NAME_BYTES ((size_t)1 << 30) /* with what each function needs besides */

typedef enum {
    PROFILE_UNIT_NS,
    PROFILE_UNIT_SAMPLES,
    PROFILE_UNIT_BYTES,
    PROFILE_UNIT_ALLOCATIONS,
    PROFILE_UNIT_INSTRUCTIONS,
    PROFILE_UNIT_EVENTS, /* of any other kind, which the profile's `cost` names */
    PROFILE_UNIT_COUNT,
} ProfileUnit;

typedef struct {
    const char *symbol;     /* as recorded: _ZN4Host4callEv.cold, or verify.isra.0 */
    const char *name;       /* demangled: Host::call, verify.isra.0 */
    const char *normalized; /* the same in every build: Host::call, verify */
    const char *module;     /* the path of its program or library, or NULL */
    uint64_t address;       /* from the start of the module, or 0 if unknown */
    const char *file;       /* or NULL */
    uint32_t line;          /* or 0 */
    bool is_inlined;        /* in some of its callers, at least */
} Function;

typedef uint32_t LineId;

#define LINE_NONE UINT32_MAX

/* A line of a function's source. */
typedef struct {
    FunctionId function;
    uint32_t number;
    const char *file; /* a profile_text */
} CodeLine;

/* Which of a function's names tells it from others. */
typedef enum {
    NAMING_NORMALIZED,
    NAMING_DEMANGLED,
    NAMING_SYMBOL,
} Naming;

typedef enum {
    ROLE_MAIN,       /* the first process's first thread */
    ROLE_WORKER,     /* does the bulk of the work, usually as one of a pool */
    ROLE_BACKGROUND, /* does something else, and less of it */
    ROLE_SMALL,      /* does next to nothing */
    ROLE_COUNT,
} ThreadRole;

typedef struct {
    uint32_t tid, pid; /* 0 in input without threads */
    const char *name;  /* never NULL; set it to a profile_text */
    CallTree *tree;
    struct ThreadLines *lines; /* see code_lines.h */

    /* Set by profile_finish. */
    ThreadRole role;
    bool works; /* a worker, or a main thread that does a worker's job; true of at least one */
    double active, idle, preempted;
} ProfileThread;

/* A figure of the whole recording, whichever cost was read. */
typedef struct {
    const char *name; /* a key for JSON: "peak_bytes" */
    ProfileUnit unit;
    double value;
} ProfileTotal;

typedef struct {
    ProfileUnit unit;
    const char *cost;      /* a profile_text: which of several weights this is, or NULL */
    const char *measure;   /* a profile_text: what they are, such as "blocked"; NULL if plain */
    bool charges_callers;  /* summaries give the self weight of library code to its callers */
    GArray *totals;        /* of ProfileTotal */
    uint64_t min_time_ns;  /* shorter calls are in their callers' self time; 0 for no filter */
    uint64_t lost_records; /* dropped by the recorder */
    GPtrArray *warnings;   /* of char * */

    Function *functions; /* by FunctionId; moves as it grows */
    uint32_t function_count;
    GArray *lines;      /* of CodeLine, by LineId */
    GPtrArray *threads; /* of ProfileThread *; a finished profile has the main thread first */

    struct ProfileIndex *index; /* private */
} Profile;

Profile *profile_new(ProfileUnit unit);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Finds or adds a function, and demangles it when it is new. `module` may be NULL. */
FunctionId profile_intern(Profile *profile, const char *symbol, const char *module);

/* As profile_intern, but keeps apart namesakes at different addresses of a module. */
FunctionId profile_intern_at(Profile *profile, const char *symbol, const char *module,
                             uint64_t address);

/* Finds or adds a line. LINE_NONE if `file` is NULL or empty, or `number` is 0. */
LineId profile_line(Profile *profile, FunctionId function, const char *file, uint32_t number);

/* Finds a thread by its tid, or adds it with an empty name. */
ProfileThread *profile_thread(Profile *profile, uint32_t tid, uint32_t pid);

/* A copy that lives as long as the profile; NULL for NULL. */
const char *profile_text(Profile *profile, const char *text);

void profile_warn(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

void profile_add_total(Profile *profile, const char *name, ProfileUnit unit, double value);

/* NaN if it has no such total. */
double profile_total(const Profile *profile, const char *name);

/* For readers, so that memory stays bounded: both fail once the profile is past a limit. The second
 * is told of nodes that were added to any thread's tree. */
bool profile_check_size(const Profile *profile, GError **error);
bool profile_count_nodes(Profile *profile, uint32_t added, GError **error);

/* Sums the trees, drops empty threads and gives the rest their roles. The main thread is the
 * first one added whose tid is its pid. Fails with ERROR_INPUT if nothing is left, or too much. */
bool profile_finish(Profile *profile, GError **error);

const char *function_name(const Function *function, Naming naming);

/* Maps each FunctionId to the first one with the same name. The caller frees the array. */
FunctionId *profile_namesakes(const Profile *profile, Naming naming);

/* "ns", "samples", "bytes", "allocations", "instructions" or "events". */
const char *profile_unit_name(ProfileUnit unit);
