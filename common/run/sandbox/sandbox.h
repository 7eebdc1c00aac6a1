/* A view of the host for commands that may do no harm. They have processes and IPC of their own,
 * and what they write goes to layers that end with the sandbox. docs/reference/sandbox.md has the
 * rules, and runner.h runs commands in one. */
#pragma once

#include "base/arena.h"
#include "base/files.h"
#include "run/sandbox/protocol.h"

/* Something of the host that commands get as it is. */
typedef struct {
    const char *path;
    const char *seen_as; /* NULL: there. Otherwise a link leads to it, so `path` must be hidden. */
    bool is_writable;
} Share;

/* Its lists are of paths, unless they say otherwise, and any may be NULL. A path that does not
 * exist is passed over. */
typedef struct {
    const GArray *shares;    /* of Share */
    const GPtrArray *hidden; /* they look empty */
    const char *home;
    const GPtrArray *folders; /* more that need a layer of their own; see sandbox_can_write */
    const GPtrArray *files;   /* are copied into their layers at once, not when first written */
    const GPtrArray *sockets; /* the host's that can be reached; NULL: all that are not hidden */
    bool has_network;         /* or else only a loopback of its own */
    /* Flushes are then real, and the system's folders read-only, as a layer slows each open. */
    bool is_timed;
    const char *layers; /* a folder for them, which is made and removed; NULL: memory */
    /* With `layers`, a layer of the home that outlasts the sandbox; or NULL. It lies below the
     * sandbox's own, unless it is to be filled. */
    const char *kept_home;
    bool fills_kept_home;
    bool profiles; /* root's commands may then do what profilers need */
    bool nests;    /* root's commands can make sandboxes of their own, as all others' can */
} SandboxSpec;

typedef struct Sandbox Sandbox;

Sandbox *sandbox_new(const SandboxSpec *spec, GError **error);

/* What to do about a host on which that fails. */
const char *sandbox_advice(void);

/* As sandbox_new, with the advice in its error. */
Sandbox *sandbox_require(const SandboxSpec *spec, GError **error);

/* Ends all processes in it, and throws its layers away. */
void sandbox_free(Sandbox *sandbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_free)

/* The next four also take NULL, for the host itself. The caller frees their texts. */

/* What a perf-runner must be told to enter it. */
const Joining *sandbox_joining(const Sandbox *sandbox);

/* `text` with the path of each share replaced by the one that commands see. */
char *sandbox_translate(const Sandbox *sandbox, const char *text);

/* Opens a path as its commands would, with O_PATH and `flags`. */
Fd sandbox_open(const Sandbox *sandbox, const char *path, int flags);

/* A path at which this process finds what `path` leads to for commands; NULL if to nothing. */
char *sandbox_find(const Sandbox *sandbox, const char *path);

/* False for a folder that is read-only here, or that its layer cannot copy: for a plain user, one
 * below a folder of another's. Naming it in `folders` mends both, as it does for a file that is
 * read-only in a folder that is not. */
bool sandbox_can_write(const Sandbox *sandbox, const char *folder);

bool sandbox_hides(const Sandbox *sandbox, const char *path);

/* Whether a file was made in a layer in memory, even one that is gone again. Ask only once. */
bool sandbox_used_memory(const Sandbox *sandbox);

typedef enum {
    WRITE_CREATED,
    WRITE_CREATED_FOLDER,
    WRITE_CHANGED,
    WRITE_REMOVED,
} WriteKind;

/* Which of the first two made the thing at `path`. */
WriteKind sandbox_kind_of_new(const char *path);

typedef void (*WriteVisitor)(void *context, const char *path, WriteKind kind);

/* Tells what the layers hold so far. A folder that was made or removed stands for all in it. */
void sandbox_list_writes(const Sandbox *sandbox, WriteVisitor visit, void *context);
