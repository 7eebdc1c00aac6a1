/* The body of a target for one format of profile files. */
#pragma once

#include "fuzz.h"
#include "profile/formats.h"

/* Also reads what the format does not recognize, since the start of a file says little. */
static inline void fuzz_format(const ProfileFormat *format, const char *data, size_t size)
{
    GError *error = NULL;
    format->recognize(data, size);
    g_autoptr(Profile) profile = format->read(data, size, &error);
    if (fuzz_check(profile != NULL, &error)) {
        fuzz_check(profile_finish(profile, &error), &error);
    }
}
