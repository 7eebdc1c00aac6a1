/* The section `hosts` of perfctl.yaml: the labels that each role's agents must have. */
#pragma once

#include "project/config/setting.h"

void config_hosts_read(Setting section);
