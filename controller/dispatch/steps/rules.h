/* The part of a config that the loop decides by. */
#pragma once

#include "loop/session.h"
#include "proto/config.pb-c.h"

Rules rules_from_config(const Pb__Config *config);
