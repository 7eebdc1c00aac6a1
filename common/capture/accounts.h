/* What the kernel's accounting says of a recorded command, which its samples do not. */
#pragma once

#include "capture/capture.h"
#include "profile/profile.h"

/* Once the subject is closed: leaves it in the capture's folder. */
bool accounts_save(const Capture *capture, GError **error);

/* Gives the profile that folder's figures, as the totals in profile/analysis/ownership.h. */
void accounts_add_totals(const Capture *capture, Profile *profile);
