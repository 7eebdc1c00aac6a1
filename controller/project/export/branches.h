/* New branches in the user's repository, whose top folder is `top`. None is ever moved. */
#pragma once

#include "base/error.h"

/* Whether it could be made now. Otherwise ERROR_INPUT. */
bool branch_is_free(const char *top, const char *name, const char *commit, GError **error);

bool branch_create(const char *top, const char *name, const char *commit, GError **error);
