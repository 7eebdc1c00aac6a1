#include "base/text/lexicon.h"

enum {
    FIRST_SLOTS = 64,
    KEY_BLOCK = 64 * 1024,
};

/* A NULL key marks a free slot. */
typedef struct {
    const char *key;
    uint32_t length, hash, value;
} Slot;

struct Lexicon {
    Slot *slots;
    size_t mask, count, key_bytes;
    GStringChunk *keys;
};

static uint64_t word_at(const char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Two chains of multiplications run side by side. The last words may overlap those before. */
static uint32_t hash_key(Span key)
{
    const size_t length = span_length(key);
    uint64_t even = length;
    uint64_t odd = 0;
    if (length < 8) {
        for (size_t i = 0; i < length; i++) {
            odd = odd << 8 | (unsigned char)key.start[i];
        }
    } else {
        for (size_t i = 0; i + 16 < length; i += 16) {
            even = mix(even, word_at(key.start + i));
            odd = mix(odd, word_at(key.start + i + 8));
        }
        even = mix(even, word_at(key.end - MIN(length, 16)));
        odd = mix(odd, word_at(key.end - 8));
    }
    return (uint32_t)mix(mix(even, 1), odd);
}

guint lexicon_hash(gconstpointer text)
{
    return hash_key(span_of(text));
}

static void lexicon_init(Lexicon *lexicon)
{
    *lexicon = (Lexicon){.slots = g_new0(Slot, FIRST_SLOTS),
                         .mask = FIRST_SLOTS - 1,
                         .keys = g_string_chunk_new(KEY_BLOCK)};
}

static void lexicon_clear(Lexicon *lexicon)
{
    g_free(lexicon->slots);
    g_string_chunk_free(lexicon->keys);
}

Lexicon *lexicon_new(Arena *arena)
{
    Lexicon *lexicon = arena_array(arena, Lexicon, 1);
    lexicon_init(lexicon);
    return arena_keep(arena, lexicon, (GDestroyNotify)lexicon_clear);
}

void lexicon_empty(Lexicon *lexicon)
{
    lexicon_clear(lexicon);
    lexicon_init(lexicon);
}

uint32_t lexicon_find(const Lexicon *lexicon, Span key)
{
    const uint32_t hash = hash_key(key);
    for (size_t at = hash;; at++) {
        const Slot *slot = &lexicon->slots[at & lexicon->mask];
        if (slot->key == NULL) {
            return LEXICON_NONE;
        }
        if (slot->hash == hash && span_equals((Span){slot->key, slot->key + slot->length}, key)) {
            return slot->value;
        }
    }
}

static void place(Lexicon *lexicon, Slot slot)
{
    size_t at = slot.hash;
    while (lexicon->slots[at & lexicon->mask].key != NULL) {
        at++;
    }
    lexicon->slots[at & lexicon->mask] = slot;
}

static void grow(Lexicon *lexicon)
{
    const size_t size = lexicon->mask + 1;
    g_autofree Slot *old = lexicon->slots;
    lexicon->slots = g_new0(Slot, 2 * size);
    lexicon->mask = 2 * size - 1;
    for (size_t i = 0; i < size; i++) {
        if (old[i].key != NULL) {
            place(lexicon, old[i]);
        }
    }
}

const char *lexicon_add(Lexicon *lexicon, Span key, uint32_t value)
{
    if (++lexicon->count > lexicon->mask / 2) {
        grow(lexicon);
    }
    const size_t length = span_length(key);
    const char *copy =
        g_string_chunk_insert_len(lexicon->keys, length > 0 ? key.start : "", (gssize)length);
    lexicon->key_bytes += length + 1;
    place(lexicon, (Slot){copy, (uint32_t)length, hash_key(key), value});
    return copy;
}

size_t lexicon_bytes(const Lexicon *lexicon)
{
    return lexicon->key_bytes + (lexicon->mask + 1) * sizeof(Slot);
}
