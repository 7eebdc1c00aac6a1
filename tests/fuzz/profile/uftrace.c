#include "base/files.h"
#include "fuzz.h"
#include "profile/formats/load.h"

#include <fcntl.h>

#define SEPARATOR "\n--next file--\n"

/* The input is these files of a recording, in this order, with separators between them. */
static const char *const names[] = {"info",    "default.opts",  "task.txt", "sid-a.map", "app.sym",
                                    "app.dbg", "perf-cpu0.dat", "1.dat",    "2.dat"};

static void write_files(const char *folder, const char *data, const char *end)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names) && data < end; i++) {
        const char *stop = memmem(data, end - data, SEPARATOR, strlen(SEPARATOR));
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        g_assert(fd_write_all(fd, data, (stop != NULL ? stop : end) - data));
        data = stop != NULL ? stop + strlen(SEPARATOR) : end;
    }
}

FUZZ_TARGET(data, size)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    g_assert(folder != NULL);
    write_files(folder, data, data + size);
    GError *error = NULL;
    g_autoptr(Profile) profile = profile_load(folder, NULL, &error);
    if (!fuzz_check(profile != NULL, &error)) {
        return;
    }
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            g_assert(tree->nodes[id].calls > 0 && tree->nodes[id].self >= 0);
        }
    }
}
