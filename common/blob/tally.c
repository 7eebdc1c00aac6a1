
#include "blob/layout.h"

#include <zstd.h>

enum {
    MOST_TALLIES = 4,
    SMALLEST_BYTES = 1 << 20,
    /* These bound the time and the memory that one piece can cost its caller. */
    MOST_EXPANSION = 16,
    LARGEST_WINDOW_LOG = 22,
    BUFFER_BYTES = 128 * 1024,
};

typedef struct {
    crypto_generichash_state hash;
    char name[BLOB_NAME_LENGTH + 1];
    ZSTD_DCtx *decompressor;
    uint64_t length;
    bool in_frame;
} Tally;

struct Tallies {
    GPtrArray *open; /* of Tally, oldest first */
    char content[BUFFER_BYTES];
};

static void tally_free(void *data)
{
    Tally *tally = data;
    ZSTD_freeDCtx(tally->decompressor);
    g_aligned_free(tally);
}

Tallies *tallies_new(void)
{
    Tallies *tallies = g_malloc(sizeof *tallies);
    tallies->open = g_ptr_array_new_with_free_func(tally_free);
    return tallies;
}

void tallies_free(Tallies *tallies)
{
    g_ptr_array_unref(tallies->open);
    g_free(tallies);
}

static Tally *find(const Tallies *tallies, const char *name)
{
    for (guint i = 0; i < tallies->open->len; i++) {
        Tally *tally = tallies->open->pdata[i];
        if (g_str_equal(tally->name, name)) {
            return tally;
        }
    }
    return NULL;
}

static Tally *start(Tallies *tallies, const char *name)
{
    if (tallies->open->len == MOST_TALLIES) {
        g_ptr_array_remove_index(tallies->open, 0);
    }
    Tally *tally = g_aligned_alloc0(1, sizeof(Tally), _Alignof(Tally));
    crypto_generichash_init(&tally->hash, NULL, 0, BLOB_NAME_LENGTH / 2);
    g_strlcpy(tally->name, name, sizeof tally->name);
    tally->decompressor = ZSTD_createDCtx();
    ZSTD_DCtx_setParameter(tally->decompressor, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    g_ptr_array_add(tallies->open, tally);
    return tally;
}

/* zstd leaves a frame's last byte unread until it has given out all of the content. */
static bool follow(Tallies *tallies, Tally *tally, const BlobPiece *piece)
{
    ZSTD_inBuffer input = {piece->data, piece->length, 0};
    for (size_t given = 0; input.pos < input.size;) {
        ZSTD_outBuffer output = {tallies->content, sizeof tallies->content, 0};
        const size_t hint = ZSTD_decompressStream(tally->decompressor, &output, &input);
        given += output.pos;
        if (ZSTD_isError(hint) ||
            given > MOST_EXPANSION * MAX(piece->length, (size_t)BUFFER_BYTES)) {
            return false;
        }
        tally->in_frame = hint != 0;
        crypto_generichash_update(&tally->hash, output.dst, output.pos);
    }
    tally->length += piece->length;
    return true;
}

void tallies_add(Tallies *tallies, const char *name, const BlobPiece *piece)
{
    Tally *tally = find(tallies, name);
    if (tally == NULL && piece->offset == 0 && piece->size >= SMALLEST_BYTES) {
        tally = start(tallies, name);
    }
    if (tally != NULL && (piece->offset != tally->length || !follow(tallies, tally, piece))) {
        g_ptr_array_remove(tallies->open, tally);
    }
}

bool tallies_close(Tallies *tallies, const char *name, uint64_t size)
{
    Tally *tally = find(tallies, name);
    if (tally == NULL) {
        return false;
    }
    g_autofree char *found = blob_name_from_hash(&tally->hash);
    const bool fits = tally->length == size && !tally->in_frame && g_str_equal(found, name);
    g_ptr_array_remove(tallies->open, tally);
    return fits;
}
