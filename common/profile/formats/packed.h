/* A profile as compact bytes, for shipping and storing. profile_load opens them as a file too. */
#pragma once

#include "profile/profile.h"

GBytes *profile_pack(const Profile *profile);

/* A finished profile. Safe on any bytes, and reads no file. Fails with ERROR_INPUT. */
Profile *profile_unpack(GBytes *bytes, GError **error);
