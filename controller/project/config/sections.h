/* What each key of perfctl.yaml means, and its default. Both fill in the file's config. */
#pragma once

#include "project/config/setting.h"

void config_sections_read(Setting top);
void config_sections_read_categories(Setting top);
