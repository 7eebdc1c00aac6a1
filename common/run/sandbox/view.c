#include "run/sandbox/view.h"

#include "run/sandbox/sockets.h"

#include <glob.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FOLDER_MODE (S_IFDIR | 0755)
#define KEPT_HOME "/kept"

/* Disks and the like are left out, since root could write to them. */
#define DEVICES                                                                                    \
    "/dev/{null,zero,full,random,urandom,tty,fuse,kvm,net,nvidia*,dri,kfd,accel,infiniband,"       \
    "hugepages}"

/* Root may write to these by its id alone, which a sandbox does not take away. */
static const char *const KERNEL_SETTINGS[] = {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq",
                                              "/proc/bus", NULL};

static const char *const SYSTEM_FOLDERS[] = {"/usr", "/etc",   "/boot",  "/bin", "/sbin",
                                             "/lib", "/lib32", "/lib64", NULL};

static const char *const DEVICE_LINKS[][2] = {
    {"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
    {"/dev/ptmx", "pts/ptmx"},
};

/* Of several wishes for one path, the first here counts. */
typedef enum {
    WISH_SHARE,
    WISH_HIDDEN,
    WISH_LAYER,
    WISH_SOCKET,
    WISH_NO_SOCKET,
    WISH_TOP, /* an entry of the root */
} WishKind;

typedef struct {
    const char *path;
    WishKind kind;
    const Share *share;
} Wish;

typedef struct {
    Arena *arena;
    const SandboxSpec *spec;
    const char *home;
    GPtrArray *mount_points;
    GArray *wishes;
    GArray *places;
} View;

const Place *view_place_of(const GArray *places, const char *path)
{
    const Place *place = &g_array_index(places, Place, places->len - 1);
    while (place->path == NULL || !files_is_within(path, place->path)) {
        place--;
    }
    return place;
}

static const char *on_host(const View *view, const char *path)
{
    return arena_printf(view->arena, HOST_ROOT "%s", path);
}

static Place *add(const View *view, MountKind kind, const char *path, mode_t mode)
{
    const Place place = {
        path, kind, mode, .is_required = kind != MOUNT_LAYER && S_ISDIR(mode),
        .texts = {on_host(view, path), arena_printf(view->arena, VIEW_ROOT "%s", path), "", ""}};
    g_array_append_val(view->places, place);
    return &g_array_index(view->places, Place, view->places->len - 1);
}

static void add_link(const View *view, const char *path, const char *target)
{
    add(view, MOUNT_LINK, path, S_IFLNK)->texts[TEXT_SOURCE] = target;
}

static bool has_mounts_below(const View *view, const char *path)
{
    for (guint i = 0; i < view->mount_points->len; i++) {
        const char *point = view->mount_points->pdata[i];
        if (files_is_within(point, path) && !g_str_equal(point, path)) {
            return true;
        }
    }
    return false;
}

/* What a program writes to memory must not come to cost a disk's time. */
static Place *add_overlay(const View *view, const char *path, mode_t mode)
{
    Place *place = add(view, MOUNT_LAYER, path, mode);
    struct statfs system;
    const bool is_in_memory = statfs(path, &system) == 0 && system.f_type == TMPFS_MAGIC;
    if (view->spec->layers != NULL && !(is_in_memory && view->spec->is_timed)) {
        const char *name = arena_printf(view->arena, "%s/%u", on_host(view, view->spec->layers),
                                        view->places->len);
        place->texts[TEXT_UPPER] = name;
        place->texts[TEXT_SCRATCH] = arena_printf(view->arena, "%s.scratch", name);
    }
    place->is_required = g_str_equal(path, "/tmp");
    return place;
}

/* One overlay cannot have the kept layer as a second lower one, since that may lie in the home. */
static void add_home(const View *view, const char *path, mode_t mode)
{
    Place *kept = add_overlay(view, path, mode);
    kept->texts[TEXT_UPPER] = on_host(view, view->spec->kept_home);
    if (!view->spec->fills_kept_home) {
        kept->path = NULL;
        kept->texts[TEXT_TARGET] = KEPT_HOME;
        add_overlay(view, path, mode)->texts[TEXT_SOURCE] = KEPT_HOME;
    }
}

static void add_layer(const View *view, const char *path, mode_t mode);

/* Into a folder that is made up. */
static void add_entry(const View *view, const char *path, bool wants_layer)
{
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISSOCK(status.st_mode)) {
        return;
    }
    if (S_ISLNK(status.st_mode)) {
        add_link(view, path, arena_keep(view->arena, g_file_read_link(path, NULL), g_free) ?: "");
    } else if (S_ISDIR(status.st_mode) && wants_layer) {
        add_layer(view, path, status.st_mode);
    } else {
        add(view, MOUNT_READ_ONLY, path, status.st_mode)->is_required = false;
    }
}

/* A plain user may not overlay a folder that has mounts below it, so that is made up anew. */
static void add_layer(const View *view, const char *path, mode_t mode)
{
    if (has_mounts_below(view, path)) {
        add(view, MOUNT_EMPTY, path, mode)->is_made_up = true;
        g_auto(GStrv) names = files_list(path, NULL);
        for (char **name = names; name != NULL && *name != NULL; name++) {
            const char *entry = arena_path(view->arena, path, *name);
            add_entry(view, entry, access(entry, W_OK) == 0);
        }
    } else if (view->spec->kept_home != NULL && g_strcmp0(path, view->home) == 0) {
        add_home(view, path, mode);
    } else {
        add_overlay(view, path, mode);
    }
}

static void add_share(const View *view, const Wish *wish, mode_t mode)
{
    const char *seen_as = wish->share->seen_as;
    Place *place = add(view, wish->share->is_writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY,
                       seen_as ?: wish->path, mode);
    place->texts[TEXT_SOURCE] = on_host(view, wish->path);
    place->is_required = true;
    if (seen_as != NULL) {
        add_link(view, wish->path, seen_as);
    }
}

/* No layer can cover a file that lies directly in a folder that is made up. */
static void add_copy(const View *view, const char *path, mode_t mode)
{
    Place *place = (Place *)view_place_of(view->places, path);
    if (g_str_equal(place->path, path)) {
        place->kind = MOUNT_COPY;
    } else if (place->kind == MOUNT_EMPTY && !place->hides) {
        add(view, MOUNT_COPY, path, mode);
    }
}

/* No connection passes through a layer, but any does through a folder that is only read-only. */
static void grant(const View *view, const Wish *wish)
{
    const Place around = *view_place_of(view->places, wish->path);
    struct stat status;
    if (lstat(wish->path, &status) != 0) {
        return;
    }
    if (wish->kind == WISH_SHARE) {
        add_share(view, wish, status.st_mode);
    } else if (wish->kind == WISH_HIDDEN && !around.hides && S_ISDIR(status.st_mode)) {
        add(view, MOUNT_EMPTY, wish->path, status.st_mode)->hides = true;
    } else if (wish->kind == WISH_LAYER && around.kind != MOUNT_WRITABLE &&
               S_ISDIR(status.st_mode)) {
        add_layer(view, wish->path, status.st_mode);
    } else if (wish->kind == WISH_LAYER && S_ISREG(status.st_mode)) {
        add_copy(view, wish->path, status.st_mode);
    } else if (wish->kind == WISH_SOCKET && !around.hides) {
        add(view, MOUNT_READ_ONLY, wish->path, status.st_mode);
    } else if ((wish->kind == WISH_NO_SOCKET && around.kind == MOUNT_READ_ONLY) ||
               (wish->kind == WISH_HIDDEN && !around.hides)) {
        Place *mask = add(view, MOUNT_READ_ONLY, wish->path, status.st_mode);
        mask->texts[TEXT_SOURCE] = HOST_ROOT "/dev/null";
        mask->hides = wish->kind == WISH_HIDDEN;
    } else if (wish->kind == WISH_TOP) {
        const bool is_system = g_strv_contains(SYSTEM_FOLDERS, wish->path);
        add_entry(view, wish->path,
                  !has_mounts_below(view, wish->path) &&
                      !(is_system && (view->spec->is_timed || geteuid() != 0)));
    }
}

static const char *real_path(const View *view, const char *path)
{
    return path != NULL ? arena_keep(view->arena, realpath(path, NULL), free) : NULL;
}

static void wish_for(const View *view, WishKind kind, const char *path, const Share *share)
{
    const Wish wish = {kind == WISH_TOP ? path : real_path(view, path), kind, share};
    if (wish.path != NULL && !g_str_equal(wish.path, "/")) {
        g_array_append_val(view->wishes, wish);
    }
}

static void wish_for_each(const View *view, WishKind kind, const GPtrArray *paths)
{
    for (guint i = 0; paths != NULL && i < paths->len; i++) {
        wish_for(view, kind, paths->pdata[i], NULL);
    }
}

static void gather_wishes(const View *view)
{
    static const char *const own[] = {"dev", "proc", "sys", NULL};
    const SandboxSpec *spec = view->spec;
    g_auto(GStrv) names = files_list("/", NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        if (!g_strv_contains(own, *name)) {
            wish_for(view, WISH_TOP, arena_path(view->arena, "/", *name), NULL);
        }
    }
    const char *const usual[] = {"/tmp", "/var/tmp", "/dev/shm", spec->home};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        wish_for(view, WISH_LAYER, usual[i], NULL);
    }
    for (guint i = 0; spec->shares != NULL && i < spec->shares->len; i++) {
        const Share *share = &g_array_index(spec->shares, Share, i);
        wish_for(view, WISH_SHARE, share->path, share);
    }
    wish_for_each(view, WISH_HIDDEN, spec->hidden);
    wish_for_each(view, WISH_LAYER, spec->folders);
    wish_for_each(view, WISH_SOCKET, spec->sockets);
    wish_for_each(view, spec->sockets != NULL ? WISH_NO_SOCKET : WISH_SOCKET,
                  sockets_with_paths(view->arena));
}

/* A folder comes before all that is in it. */
static int compare_wishes(const void *a, const void *b)
{
    const Wish *first = a;
    const Wish *second = b;
    return strcmp(first->path, second->path) ?: (int)first->kind - (int)second->kind;
}

static void add_devices(const View *view)
{
    add(view, MOUNT_EMPTY, "/dev", FOLDER_MODE);
    add(view, MOUNT_TERMINALS, "/dev/pts", FOLDER_MODE);
    for (size_t i = 0; i < G_N_ELEMENTS(DEVICE_LINKS); i++) {
        add_link(view, DEVICE_LINKS[i][0], DEVICE_LINKS[i][1]);
    }
    glob_t found = {0};
    glob(DEVICES, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        add_entry(view, arena_text(view->arena, found.gl_pathv[i]), false);
    }
    globfree(&found);
}

static void add_own_setting(const View *view, MountKind kind, const char *path)
{
    Place *place = add(view, kind, path, S_IFREG);
    place->texts[TEXT_SOURCE] = place->texts[TEXT_TARGET];
}

static void add_kernel_files(const View *view)
{
    add(view, MOUNT_PROCESSES, "/proc", FOLDER_MODE);
    add_entry(view, "/sys", false);
    if (geteuid() != 0) {
        return;
    }
    for (const char *const *path = KERNEL_SETTINGS; *path != NULL; path++) {
        add_own_setting(view, MOUNT_READ_ONLY, *path);
    }
    add(view, MOUNT_WRITABLE, "/proc/sys/vm/drop_caches", S_IFREG);
    if (view->spec->nests) {
        /* The kernel gives an inner sandbox a /proc only while one is mounted with no part covered.
         */
        add(view, MOUNT_PROCESSES, "/dev/.spare/proc", FOLDER_MODE);
        add(view, MOUNT_EMPTY, "/dev/.spare", FOLDER_MODE);
    }
}

static GPtrArray *list_mount_points(Arena *arena)
{
    GPtrArray *points = arena_list(arena);
    FILE *table = setmntent("/proc/self/mounts", "re");
    struct mntent entry;
    char line[8192];
    while (table != NULL && getmntent_r(table, &entry, line, sizeof line) != NULL) {
        g_ptr_array_add(points, arena_text(arena, entry.mnt_dir));
    }
    g_clear_pointer(&table, endmntent);
    return points;
}

GArray *view_plan(Arena *arena, const SandboxSpec *spec)
{
    View view = {arena, spec, .mount_points = list_mount_points(arena),
                 .wishes = arena_vector(arena, sizeof(Wish)),
                 .places = arena_vector(arena, sizeof(Place))};
    view.home = real_path(&view, spec->home);
    add(&view, MOUNT_EMPTY, "", FOLDER_MODE);
    add_devices(&view);
    add_kernel_files(&view);
    gather_wishes(&view);
    g_array_sort(view.wishes, compare_wishes);
    const Wish *wishes = (const Wish *)view.wishes->data;
    for (guint i = 0; i < view.wishes->len; i++) {
        if (i == 0 || !g_str_equal(wishes[i].path, wishes[i - 1].path)) {
            grant(&view, &wishes[i]);
        }
    }
    return view.places;
}
