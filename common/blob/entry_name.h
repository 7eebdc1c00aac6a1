/* The names of archives' entries. Private to this library. */
#pragma once

/* `path` without empty and "." parts, so "" for the top itself. NULL if it is absolute or has a
 * ".." part. */
char *entry_name_clean(const char *path);
