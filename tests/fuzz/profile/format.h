/* The body of a target for one format of profile files. */
#pragma once

#include "fuzz.h"
#include "profile/formats/formats.h"

/* Also reads what the format does not recognize, since the start of a file says little. */
static inline void fuzz_format(const ProfileFormat *format, const char *data, size_t size)
{
    GError *error = NULL;
    g_autoptr(InStream) input = stream_of_span((Span){data, data + size});
    if (!format->is_binary) {
        stream_expect_text(input);
    }
    format->recognize(stream_peek(input, size));
    g_autoptr(Profile) profile = format->read(input, &(ProfileOptions){0}, &error);
    if (fuzz_check(profile != NULL, &error)) {
        fuzz_check(profile_finish(profile, &error), &error);
    }
}
