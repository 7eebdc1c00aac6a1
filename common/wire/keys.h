/* Who is at each end of a link, and where a controller listens. */
#pragma once

#include "base/error.h"

enum {
    WIRE_KEY_LENGTH = 40,
};

/* A CURVE key as Z85 text, which may hold characters that are special to shells. */
typedef struct {
    char text[WIRE_KEY_LENGTH + 1];
} WireKey;

/* False unless `text` is a well-formed key. */
bool wire_key_parse(const char *text, WireKey *key);

typedef struct {
    WireKey public_key;
    WireKey secret_key;
} WireKeyPair;

WireKeyPair wire_key_pair_generate(void);

/* The file is replaced atomically, and only its owner can read it. */
bool wire_key_pair_save(const WireKeyPair *pair, const char *path, GError **error);

/* Refuses a file that other users can read. */
bool wire_key_pair_load(const char *path, WireKeyPair *pair, GError **error);

/* Loads the file, after creating it if it is missing. Processes that race get the same pair. */
bool wire_key_pair_ensure(const char *path, WireKeyPair *pair, GError **error);

/* All that is needed to dial a controller. */
typedef struct {
    char endpoint[256]; /* ipc:///path or tcp://host:port */
    WireKey server_key;
} WireAddress;

/* The file is replaced atomically. */
bool wire_address_save(const WireAddress *address, const char *path, GError **error);
bool wire_address_load(const char *path, WireAddress *address, GError **error);
