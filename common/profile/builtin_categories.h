/* Private to this folder. */
#pragma once

/* The built-in category of a function, given as name_path makes it; NULL if none fits. */
const char *builtin_category(const char *path);
