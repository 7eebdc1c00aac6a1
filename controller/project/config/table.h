/* Every key of perfctl.yaml. The check for unknown keys, the JSON Schema and the man page all come
 * from this table. */
#pragma once

typedef enum {
    SHAPE_SECTION,
    SHAPE_SWITCH,   /* a section, or a flag */
    SHAPE_BEHAVIOR, /* a section, or the word `unchecked` */
    SHAPE_TEXT,     /* also quantities, which may have units */
    SHAPE_FLAG,
    SHAPE_LIST, /* or one value alone */
    SHAPE_TEXTS_BY_NAME,
    SHAPE_VARIABLES, /* texts by name, or a list of NAME=value */
    SHAPE_LISTS_BY_NAME,
    SHAPE_LABELS_BY_ROLE,
    SHAPE_TUNINGS,
    SHAPE_WORKLOADS, /* sections like `benchmark`, by name */
    SHAPE_KNOBS,
} ConfigShape;

typedef struct {
    const char *section; /* "benchmark.service"; "" for the file's top */
    const char *name;
    ConfigShape shape;
    const char *meaning;
    const char *example; /* of a section, for error messages */
} ConfigKey;

/* Ends with a NULL name. A section comes before its keys. */
extern const ConfigKey config_table[];

/* "benchmark.service.ready". The caller frees it. */
char *config_key_path(const ConfigKey *key);
