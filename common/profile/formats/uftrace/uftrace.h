/* Private to this folder: reads the folder that `uftrace record` writes. */
#pragma once

#include "profile/formats/load.h"

/* An unfinished profile, with files and lines unless `options` skips them. */
Profile *uftrace_read(const char *folder, const ProfileOptions *options, GError **error);
