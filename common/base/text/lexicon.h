/* A quick table from strings of bytes to numbers, for loops that look up every line of a file. */
#pragma once

#include "base/arena.h"
#include "base/text/span.h"

#define LEXICON_NONE UINT32_MAX

typedef struct Lexicon Lexicon;

Lexicon *lexicon_new(Arena *arena);

/* The key's value, or LEXICON_NONE. */
uint32_t lexicon_find(const Lexicon *lexicon, Span key);

/* Adds a key that is not there yet. Returns its copy, with a NUL after it. */
const char *lexicon_add(Lexicon *lexicon, Span key, uint32_t value);

/* About how much memory it holds. */
size_t lexicon_bytes(const Lexicon *lexicon);

/* Forgets every key, and frees the copies. */
void lexicon_empty(Lexicon *lexicon);

/* In place of g_str_hash, which takes ten times as long for a long text. */
guint lexicon_hash(gconstpointer text);
