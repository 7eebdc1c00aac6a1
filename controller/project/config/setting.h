/* Typed values out of perfctl.yaml's tree. The first error sticks, and later calls give their
 * defaults, so a section is read straight through and checked once. */
#pragma once

#include "project/config/config.h"
#include "project/config/document.h"

typedef struct {
    ConfigFile *file;
    const char *shown;  /* the file's name in messages; NULL if there is no file */
    const char *folder; /* the file's, absolute */
    GError *error;
} Settings;

/* A place in the file, which may be empty. */
typedef struct {
    Settings *settings;
    const char *name;  /* "build.command"; "" for the whole file */
    const char *key;   /* "command" */
    unsigned line;     /* its section's, if it is not there */
    const Node *value; /* NULL if it is not there */
} Setting;

/* Owns all that these functions return. */
Arena *setting_arena(Setting setting);

/* Each message follows the setting's name: setting_fail(s, "must be above 0"). */
void setting_fail(Setting setting, const char *format, ...) G_GNUC_PRINTF(2, 3);
void setting_warn(Setting setting, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with `*cause`, if that is set, and clears it. */
void setting_take_error(Setting setting, GError **cause);

/* False also if its value is empty, `~` or `null`. */
bool setting_is_set(Setting setting);

Setting setting_child(Setting section, const char *key);

/* How many keys a section has, or 0. Any other value fails, showing `example`. */
unsigned setting_count_keys(Setting section, const char *example);

/* The key of a section, or the item of a list, at `index`. */
Setting setting_at(Setting parent, unsigned index);

/* For a value that may hold a #: warns if the comment after it looks like the rest of it. */
void setting_doubt_comment(Setting setting);

/* Without white space around it. NULL if it is not set. */
char *setting_text(Setting setting);

/* As setting_text, with the white space that quotes hold. */
char *setting_exact_text(Setting setting);

/* What `read` gives; without that it fails, showing `example` as the value. */
char *setting_required(Setting setting, char *(*read)(Setting), const char *example);

/* A pattern that `check` accepts. NULL if it is not set. */
char *setting_pattern(Setting setting, bool (*check)(const char *, GError **));

/* A list, or one value alone, with `read` applied to each. */
char **setting_list(Setting setting, char *(*read)(Setting item), size_t *count);

/* A path from the file's folder that stays in the repository, normalized. */
char *setting_path(Setting setting);

/* One that names something in the file's folder or beside it, not the folder itself. */
char *setting_inner_path(Setting setting);

/* Whether it is set to a word that setting_flag reads. */
bool setting_is_flag(Setting setting);

bool setting_flag(Setting setting, bool fallback);
double setting_percent(Setting setting, double fallback);

/* `parse` is one of units_parse_count, _duration and _bytes. The value must be `least` or more. */
uint64_t setting_quantity(Setting setting, bool (*parse)(const char *, uint64_t *, GError **),
                          uint64_t least, uint64_t fallback);
unsigned setting_count(Setting setting, unsigned least, unsigned most, unsigned fallback);
