/* Which keys perfctl.yaml may have, and where. */
#pragma once

#include "project/config/setting.h"

/* Fails on the first key that is unknown, with the nearest right one or the right place for it.
 * Keys at the top that start with "x-" or "." are free, to hold anchors. */
void config_keys_check(Setting top);

/* Whether the section is the one word `unchecked`. */
bool config_keys_is_unchecked(Setting behavior);
