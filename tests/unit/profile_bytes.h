/* Profiles from memory, by the way that users' files take. The fuzz targets share this. */
#pragma once

#include "base/files.h"
#include "profile/formats/load.h"

#include <sys/mman.h>

static inline Profile *profile_parse(GBytes *content, const ProfileOptions *options, GError **error)
{
    g_auto(Fd) file = memfd_create("profile", MFD_CLOEXEC);
    if (!fd_write_all(file, g_bytes_get_data(content, NULL), g_bytes_get_size(content))) {
        g_error("cannot write a file in memory");
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    return profile_load(path, options, error);
}
