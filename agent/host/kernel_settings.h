/* The kernel's settings that make a host's timings steadier. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name; /* "governor"; several files may share it */
    char *path;
    char *value;       /* now */
    const char *quiet; /* what it should be */
} KernelSetting;

/* Every setting's name, ended by NULL. */
GStrv kernel_settings_names(void);

/* The settings under `root` ("/", except in tests) that are not quiet, as an array of
 * KernelSetting. They are to be set in this order, and put back in reverse. What the host lacks is
 * left out. */
GArray *kernel_settings_find_noisy(const char *root);

/* The file's value without its newline. NULL if it is missing, or its CPU is offline. */
char *kernel_setting_read(const char *path);

bool kernel_setting_write(const char *path, const char *value, GError **error);
