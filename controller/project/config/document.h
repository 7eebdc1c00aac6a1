/* A YAML file as a tree whose parts know their lines. Aliases and merge keys (<<) are resolved.
 * Scalars stay text, so `no` and `1.10` mean what their key needs them to mean. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    NODE_NOTHING, /* empty, `~` or `null` */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

typedef struct Node Node;

typedef struct {
    const char *key; /* NULL in a list */
    unsigned line;
    const Node *value;
} NodeEntry;

struct Node {
    NodeKind kind;
    const char *text;   /* of NODE_TEXT and NODE_NOTHING */
    const char *rest;   /* of the file, after an unquoted value; else NULL */
    NodeEntry *entries; /* of NODE_LIST and NODE_MAP, in the file's order */
    unsigned count;
};

/* Reads a file's bytes. An error is ERROR_INPUT, and starts with `name` and the line. */
const Node *document_parse(Arena *arena, const char *name, GBytes *saved, GError **error);

/* NULL if `map` is NULL or lacks the key. */
const NodeEntry *node_find(const Node *map, const char *key);
