#include "tasks/confinement.h"

#include "base/text/text.h"
#include "footprint/summary.h"
#include "run/sandbox/private.h"
#include "workspace/folder_copy.h"
#include "workspace/launch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SHIMS_SUFFIX "shims"
#define WRITERS "writers"
#define ACTIVITIES (PB__ACTIVITY__RUN + 1)

enum {
    SIDES = 2,
    KEPT_HOMES = 4,
    KEPT_WRITERS = 64,
};

/* The commands of one activity on one side. */
typedef struct {
    Ledger *ledger; /* NULL until there was one */
    WatchDepth depth;
} Record;

/* Where some commands run. */
typedef struct {
    const char *layers; /* the name of a folder for them */
    Runner *runner;
    Pb__Activity activity;
    Record *record; /* NULL between sandboxes */
    Sandbox *sandbox;
    Interceptor *interceptor;
    ino_t stage;
    int64_t entered_ns; /* by the clock that dates files */
} Cell;

struct Confinement {
    const Attempt *attempt;
    const Pb__Sandbox *settings;
    const Pb__Needs *needs[ACTIVITIES]; /* NULL while they are unknown */
    GPtrArray *learned;                 /* of Pb__Needs * */
    GPtrArray *widened;                 /* folders */
    Record records[ACTIVITIES][SIDES];
    Cell now, aside;
};

Confinement *confinement_new(const Attempt *attempt)
{
    static const Pb__Sandbox usual = PB__SANDBOX__INIT;
    Arena *arena = attempt->arena;
    Confinement *confinement =
        arena_value(arena, Confinement,
                    {attempt, attempt->config->sandbox ?: &usual, .learned = arena_list(arena),
                     .widened = arena_list(arena), .now = {"layers", .runner = attempt->runner},
                     .aside = {"layers-2", .runner = arena_keep(arena, runner_new(),
                                                                (GDestroyNotify)runner_free)}});
    for (size_t i = 0; i < attempt->task->n_needs; i++) {
        confinement->needs[attempt->task->needs[i]->activity] = attempt->task->needs[i];
    }
    return confinement;
}

void confinement_free(Confinement *confinement)
{
    confinement_leave(confinement);
}

void confinement_swap(Confinement *confinement)
{
    const Cell now = confinement->now;
    confinement->now = confinement->aside;
    confinement->aside = now;
}

Runner *confinement_runner(const Confinement *confinement)
{
    return confinement->now.runner;
}

const char *confinement_find_sharing(const Confinement *confinement)
{
    const Pb__Sandbox *settings = confinement->settings;
    const Pb__Needs *needs = confinement->needs[PB__ACTIVITY__RUN];
    if (settings->off) {
        return "there is no sandbox to keep the sides apart";
    }
    if (needs == NULL || needs->n_sockets > 0 ||
        (settings->has_network ? settings->network : needs->network)) {
        return "runs may reach something outside, which the sides would share";
    }
    return settings->n_writable > 0 && needs->writes
               ? "runs may write to sandbox.writable, which the sides would share"
               : NULL;
}

const Sandbox *confinement_sandbox(const Confinement *confinement)
{
    return confinement->now.sandbox;
}

static const char *home_of(const Confinement *confinement)
{
    return g_environ_getenv(confinement->attempt->env, "HOME");
}

static void lend(const Confinement *confinement, GArray *shares, const char *name, bool is_writable)
{
    const Attempt *attempt = confinement->attempt;
    const Share share = {arena_path(attempt->arena, attempt->work->folder, name),
                         arena_path(attempt->arena, WORK_SEEN_AS, name), is_writable};
    g_array_append_val(shares, share);
}

/* What one measured run could write to `tmp`, the next could read. */
static GArray *list_shares(const Confinement *confinement)
{
    const Attempt *attempt = confinement->attempt;
    GArray *shares = private_writable(attempt->arena, confinement->settings->writable,
                                      confinement->settings->n_writable, home_of(confinement));
    lend(confinement, shares, "stage", true);
    lend(confinement, shares, "tmp", !task_owns_host(attempt->task));
    g_auto(GStrv) names = files_list(attempt->work->folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (g_str_has_suffix(*name, SHIMS_SUFFIX)) {
            lend(confinement, shares, *name, false);
        }
    }
    return shares;
}

static GPtrArray *list_hidden(const Confinement *confinement)
{
    const Attempt *attempt = confinement->attempt;
    GPtrArray *hidden = private_folders(attempt->arena, attempt->env);
    g_ptr_array_extend(hidden, private_logins(attempt->arena, attempt->env), NULL, NULL);
    g_ptr_array_add(hidden, attempt->work->folder);
    g_ptr_array_add(hidden, (char *)attempt->context->state_folder);
    g_ptr_array_add(hidden, arena_path(attempt->arena, attempt->context->state_folder, "blobs"));
    return hidden;
}

static GPtrArray *list_of(Arena *arena, char *const *paths, size_t count)
{
    GPtrArray *list = arena_list(arena);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(list, paths[i]);
    }
    return list;
}

static void keep_only_tool_folders(const char *home)
{
    g_auto(GStrv) names = files_list(home, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(home, *name, NULL);
        if (!text_matches("^" TOOLS_OWN "$", *name) || !g_file_test(path, G_FILE_TEST_IS_DIR)) {
            files_remove(path, NULL);
        }
    }
}

/* What the baseline's build tools fetch and cache serves the session's later builds. */
static void keep_home(const Confinement *confinement, SandboxSpec *spec)
{
    const Attempt *attempt = confinement->attempt;
    const char *all = arena_path(attempt->arena, attempt->work->folder, "homes");
    g_autoptr(GString) session = g_string_new(attempt->task->session);
    const char *kept = arena_path(attempt->arena, all, work_folder_key(attempt->work, session));
    spec->fills_kept_home = attempt->task->is_baseline && files_make_folder(kept, 0700, NULL);
    spec->kept_home = work_folder_touch(kept) ? kept : NULL;
    keep_only_tool_folders(kept);
    work_folder_prune(all, KEPT_HOMES);
}

/* Layers in memory are the quickest to make, but would speed up a patch's scratch files in /tmp.
 * Once this folder exists, the session's runs get theirs on the disk. */
static const char *writer_mark(const Attempt *attempt)
{
    g_autoptr(GString) session = g_string_new(attempt->task->session);
    return arena_printf(attempt->arena, "%s/" WRITERS "/%s", attempt->work->folder,
                        work_folder_key(attempt->work, session));
}

static Sandbox *make_sandbox(const Confinement *confinement, const GArray *shares, GError **error)
{
    static const Pb__Needs all = {.network = true, .writes = true};
    const Attempt *attempt = confinement->attempt;
    Arena *arena = attempt->arena;
    const Pb__Needs *needs = confinement->needs[confinement->now.activity] ?: &all;
    const bool is_run = confinement->now.activity == PB__ACTIVITY__RUN;
    GPtrArray *folders = list_of(arena, needs->folders, needs->n_folders);
    g_ptr_array_extend(folders, confinement->widened, NULL, NULL);
    g_ptr_array_add(folders, (char *)(g_environ_getenv(attempt->env, "TMPDIR") ?: "/tmp"));
    SandboxSpec spec = {
        .shares = shares,
        .hidden = list_hidden(confinement),
        .home = home_of(confinement),
        .folders = folders,
        .files = list_of(arena, needs->files, needs->n_files),
        .sockets = needs != &all ? list_of(arena, needs->sockets, needs->n_sockets) : NULL,
        /* Any patch's build may have to fetch something. */
        .has_network = confinement->settings->has_network
                           ? confinement->settings->network
                           : needs->network || confinement->now.activity == PB__ACTIVITY__BUILD,
        .is_timed = is_run,
        .layers = needs->writes || !is_run || work_folder_touch(writer_mark(attempt))
                      ? arena_path(arena, attempt->work->folder, confinement->now.layers)
                      : NULL,
        .profiles = attempt->task->kind_case == PB__TASK__KIND_TRACE,
    };
    if (!is_run) {
        keep_home(confinement, &spec);
    }
    return sandbox_require(&spec, error);
}

/* Nothing that is timed or profiled may be slowed down. Without a sandbox, a watch would keep sudo
 * from working, so only the one that is asked for is made. */
static WatchDepth depth_for(const Confinement *confinement)
{
    const Attempt *attempt = confinement->attempt;
    const Pb__Task *task = attempt->task;
    if (task->kind_case == PB__TASK__KIND_WATCH) {
        return WATCH_CLOSELY;
    }
    const bool is_wanted =
        confinement->now.activity == PB__ACTIVITY__RUN
            ? attempt->is_warming_up && confinement->needs[PB__ACTIVITY__RUN] == NULL
            : task->kind_case == PB__TASK__KIND_VERIFY ||
                  (task->kind_case == PB__TASK__KIND_BUILD &&
                   task->build->variant == PB__BUILD_TASK__VARIANT__MEASURE);
    return is_wanted && !confinement->settings->off ? WATCH_BRIEFLY : WATCH_NOTHING;
}

/* A build may do as it likes where writes are real. A run may not keep its results there. */
static Ledger *new_ledger(const Confinement *confinement, const GArray *shares)
{
    const Attempt *attempt = confinement->attempt;
    Ledger *ledger =
        ledger_new(arena_keep(attempt->arena, arena_new(), (GDestroyNotify)arena_free));
    g_ptr_array_add(ledger->own, WORK_SEEN_AS);
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        char *real = arena_keep(attempt->arena, realpath(share->path, NULL), free);
        if (real != NULL &&
            (share->seen_as != NULL || confinement->now.activity != PB__ACTIVITY__RUN)) {
            g_ptr_array_add(ledger->own, real);
        }
    }
    return ledger;
}

static ino_t stage_now(const Confinement *confinement)
{
    struct stat status;
    return stat(confinement->attempt->work->stage, &status) == 0 ? status.st_ino : 0;
}

bool confinement_enter(Confinement *confinement, Pb__Activity activity, GError **error)
{
    confinement_leave(confinement);
    confinement->now.activity = activity;
    confinement->now.stage = stage_now(confinement);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    confinement->now.entered_ns = timespec_ns(now);
    const GArray *shares = list_shares(confinement);
    if (!confinement->settings->off &&
        (confinement->now.sandbox = make_sandbox(confinement, shares, error)) == NULL) {
        return false;
    }
    Record *record = &confinement->records[activity][confinement->attempt->side > 0];
    const WatchDepth depth = depth_for(confinement);
    record->ledger = record->ledger ?: new_ledger(confinement, shares);
    record->ledger->sandbox = confinement->now.sandbox;
    record->ledger->runs++;
    record->depth = MAX(record->depth, depth);
    confinement->now.record = record;
    confinement->now.interceptor = calls_watch(record->ledger, depth);
    runner_confine(confinement->now.runner, confinement->now.sandbox, confinement->now.interceptor);
    return true;
}

bool confinement_ensure(Confinement *confinement, GError **error)
{
    return (confinement->now.record != NULL && confinement->now.stage == stage_now(confinement)) ||
           confinement_enter(confinement, PB__ACTIVITY__BUILD, error);
}

/* A first run teaches the task's later ones. A build may take several commands. */
static void learn(Confinement *confinement, Pb__Activity activity)
{
    const Record *record = &confinement->records[activity][0];
    if (record->ledger != NULL && record->depth == WATCH_BRIEFLY &&
        confinement->needs[activity] == NULL &&
        g_hash_table_size(record->ledger->unwritable) == 0) {
        Pb__Needs *needs = summary_needs(record->ledger, activity);
        needs->folders = (char **)confinement->widened->pdata;
        needs->n_folders = confinement->widened->len;
        confinement->needs[activity] = needs;
        g_ptr_array_add(confinement->learned, needs);
    }
}

static bool is_touched(const char *path, int64_t since_ns)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        return false;
    }
    bool touched = timespec_ns(status.st_ctim) >= since_ns;
    g_auto(GStrv) names = !touched && S_ISDIR(status.st_mode) ? files_list(path, NULL) : NULL;
    for (char **name = names; !touched && name != NULL && *name != NULL; name++) {
        g_autofree char *inner = g_build_filename(path, *name, NULL);
        touched = is_touched(inner, since_ns);
    }
    return touched;
}

/* Notes what commands have put in a folder above the tree, apart from the names in `ours`. */
static void note_above(const Confinement *confinement, Ledger *ledger, const char *folder,
                       const char *way_there, const char *ours)
{
    g_auto(GStrv) names = folder != NULL ? files_list(folder, NULL) : NULL;
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autofree char *relative = g_build_filename(way_there, *name, NULL);
        if (!text_matches(ours, *name) && is_touched(path, confinement->now.entered_ns)) {
            ledger_note_write(ledger, relative, sandbox_kind_of_new(path));
        }
    }
}

/* After a merge, ".." is a folder of the user's. Only tasks that add nothing to a command are
 * looked at, as the others have it leave reports there. */
static void note_writes(const Confinement *confinement, const Record *record)
{
    const Attempt *attempt = confinement->attempt;
    ledger_note_layers(record->ledger);
    if (task_owns_host(attempt->task) && sandbox_used_memory(confinement->now.sandbox)) {
        files_make_folder(writer_mark(attempt), 0700, NULL);
        work_folder_prune(arena_path(attempt->arena, attempt->work->folder, WRITERS), KEPT_WRITERS);
    }
    if (record->depth != WATCH_NOTHING || task_owns_host(attempt->task)) {
        /* On the host, the stage may have been put away by now. */
        g_autofree char *work = sandbox_find(confinement->now.sandbox, WORK_SEEN_AS);
        g_autofree char *stage = work != NULL ? g_build_filename(work, "stage", NULL) : NULL;
        note_above(confinement, record->ledger, stage, "..",
                   confinement->now.activity == PB__ACTIVITY__RUN ? "^(tree|" LAUNCH_MARK "|tmp)$"
                                                                  : "^(tree|" LAUNCH_MARK ")$");
        note_above(confinement, record->ledger, work, "../..", "^(stage|tmp|.*" SHIMS_SUFFIX ")$");
    }
}

void confinement_leave(Confinement *confinement)
{
    Record *record = g_steal_pointer(&confinement->now.record);
    if (record == NULL) {
        return;
    }
    runner_confine(confinement->now.runner, NULL, NULL);
    g_clear_pointer(&confinement->now.interceptor, interceptor_free);
    if (confinement->now.sandbox != NULL) {
        note_writes(confinement, record);
    }
    g_clear_pointer(&confinement->now.sandbox, sandbox_free);
    record->ledger->sandbox = NULL;
    learn(confinement, PB__ACTIVITY__RUN);
}

bool confinement_widen(Confinement *confinement)
{
    confinement_leave(confinement);
    const guint known = confinement->widened->len;
    for (Pb__Activity activity = 0; activity < ACTIVITIES; activity++) {
        const Ledger *ledger = confinement->records[activity][0].ledger;
        if (ledger == NULL || confinement->needs[activity] != NULL) {
            continue;
        }
        const Pb__Needs *wanted = summary_needs(ledger, activity);
        g_hash_table_remove_all(ledger->unwritable);
        for (size_t i = 0; i < wanted->n_folders; i++) {
            if (!g_ptr_array_find_with_equal_func(confinement->widened, wanted->folders[i],
                                                  g_str_equal, NULL)) {
                g_ptr_array_add(confinement->widened, wanted->folders[i]);
            }
        }
    }
    if (confinement->widened->len > known) {
        memset(confinement->records, 0, sizeof confinement->records);
    }
    return confinement->widened->len > known;
}

static Pb__Footprint *footprint_of(const Confinement *confinement, Pb__Activity activity,
                                   uint32_t side)
{
    const Attempt *attempt = confinement->attempt;
    const Record *record = &confinement->records[activity][side];
    const bool is_watch = attempt->task->kind_case == PB__TASK__KIND_WATCH;
    const Surroundings around = {activity, record->depth, attempt->work->folder, attempt->env,
                                 is_watch ? attempt->task->watch->since_us : INT64_MAX};
    Pb__Footprint *footprint = summary_footprint(record->ledger, &around);
    footprint->has_side = side > 0;
    footprint->side = side;
    for (size_t i = 0; i < footprint->n_things; i++) {
        const unsigned uses = footprint->things[i]->uses;
        if (footprint->things[i]->system && uses < PB__USE__WRITE &&
            !footprint->things[i]->changed) {
            continue;
        }
        attempt_log(attempt, "# outside its folder, %s %s %s", side > 0 ? "the patch" : "it",
                    uses & PB__USE__REMOVE  ? "removes"
                    : uses & PB__USE__WRITE ? "writes"
                                            : "reads",
                    footprint->things[i]->name);
    }
    return footprint;
}

Pb__Footprint *confinement_footprint(Confinement *confinement)
{
    confinement_leave(confinement);
    Pb__Footprint *footprint = footprint_of(confinement, PB__ACTIVITY__RUN, 0);
    confinement->records[PB__ACTIVITY__RUN][0].ledger = NULL;
    return footprint;
}

static void explain(GError *failure, const Ledger *ledger)
{
    if (failure != NULL && failure->domain == TASK_FAILURE && ledger->refused != NULL) {
        g_autofree char *message = failure->message;
        failure->message =
            g_strdup_printf("%s\nIt ran in the sandbox, and %s.", message, ledger->refused);
    }
}

void confinement_report(Confinement *confinement, GError *failure)
{
    const Attempt *attempt = confinement->attempt;
    GPtrArray *footprints = arena_list(attempt->arena);
    confinement_leave(confinement);
    for (Pb__Activity activity = 0; activity < ACTIVITIES; activity++) {
        for (uint32_t side = 0; side < SIDES; side++) {
            const Ledger *ledger = confinement->records[activity][side].ledger;
            if (ledger != NULL && attempt->task->kind_case != PB__TASK__KIND_TRACE) {
                g_ptr_array_add(footprints, footprint_of(confinement, activity, side));
                explain(failure, ledger);
            }
        }
        learn(confinement, activity);
    }
    attempt->result->footprints = (Pb__Footprint **)footprints->pdata;
    attempt->result->n_footprints = footprints->len;
    attempt->result->needs = (Pb__Needs **)confinement->learned->pdata;
    attempt->result->n_needs = confinement->learned->len;
}
