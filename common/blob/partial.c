#include "blob/partial.h"

#include "blob/layout.h"
#include "blob/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    WRITE_BACK_BYTES = 8 << 20,
    CACHED_STRETCHES = 8,
    MOST_TALLIES = 4,
    SMALLEST_BYTES = 1 << 20,
    /* These bound the time and the memory that one piece can cost its caller. */
    MOST_EXPANSION = 16,
    LARGEST_WINDOW_LOG = 22,
    BUFFER_BYTES = 128 * 1024,
};

/* Checks a large blob against its name while it arrives, which saves reading it again at the end.
 * It is only a shortcut: whatever it cannot follow is checked the long way. */
typedef struct {
    crypto_generichash_state hash;
    char name[BLOB_NAME_LENGTH + 1];
    ZSTD_DCtx *decompressor;
    uint64_t length;
    bool in_frame;
} Tally;

void blob_tally_free(void *data)
{
    Tally *tally = data;
    ZSTD_freeDCtx(tally->decompressor);
    g_aligned_free(tally);
}

static Tally *tally_find(const GPtrArray *tallies, const char *name)
{
    for (guint i = 0; i < tallies->len; i++) {
        Tally *tally = tallies->pdata[i];
        if (g_str_equal(tally->name, name)) {
            return tally;
        }
    }
    return NULL;
}

static Tally *tally_start(GPtrArray *tallies, const char *name)
{
    if (tallies->len == MOST_TALLIES) {
        g_ptr_array_remove_index(tallies, 0);
    }
    Tally *tally = g_aligned_alloc0(1, sizeof(Tally), _Alignof(Tally));
    crypto_generichash_init(&tally->hash, NULL, 0, BLOB_NAME_LENGTH / 2);
    g_strlcpy(tally->name, name, sizeof tally->name);
    tally->decompressor = ZSTD_createDCtx();
    ZSTD_DCtx_setParameter(tally->decompressor, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    g_ptr_array_add(tallies, tally);
    return tally;
}

/* zstd leaves a frame's last byte unread until it has given out all of the content. */
static bool tally_follow(Tally *tally, const BlobPiece *piece)
{
    char content[BUFFER_BYTES];
    ZSTD_inBuffer input = {piece->data, piece->length, 0};
    for (size_t given = 0; input.pos < input.size;) {
        ZSTD_outBuffer output = {content, sizeof content, 0};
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

/* For a piece that was appended. After any other change to the partial, close its tally. */
static void tallies_add(GPtrArray *tallies, const char *name, const BlobPiece *piece)
{
    Tally *tally = tally_find(tallies, name);
    if (tally == NULL && piece->offset == 0 && piece->size >= SMALLEST_BYTES) {
        tally = tally_start(tallies, name);
    }
    if (tally != NULL && (piece->offset != tally->length || !tally_follow(tally, piece))) {
        g_ptr_array_remove(tallies, tally);
    }
}

/* Forgets the blob, and gives whether its `size` bytes came in order and fit its name. */
static bool tallies_close(GPtrArray *tallies, const char *name, uint64_t size)
{
    Tally *tally = tally_find(tallies, name);
    if (tally == NULL) {
        return false;
    }
    g_autofree char *found = blob_name_from_hash(&tally->hash);
    const bool fits = tally->length == size && !tally->in_frame && g_str_equal(found, name);
    g_ptr_array_remove(tallies, tally);
    return fits;
}

bool blob_read_piece(BlobStore *store, const char *name, BlobPiece *piece, GError **error)
{
    g_autofree char *path = NULL;
    g_auto(Fd) fd = blob_layout_open(store, name, &path, error);
    if (fd < 0) {
        return false;
    }
    const off_t size = lseek(fd, 0, SEEK_END);
    const off_t offset = (off_t)MIN(piece->offset, (uint64_t)size);
    const ssize_t length =
        size < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, piece->data, piece->length, offset));
    if (length < 0) {
        return error_set_errno(error, "cannot read %s", path);
    }
    piece->size = (uint64_t)size;
    piece->length = (size_t)length;
    return true;
}

static char *partial_path(const BlobStore *store, const char *name)
{
    return g_build_filename(store->unfinished, name, NULL);
}

uint64_t blob_partial_length(BlobStore *store, const char *name)
{
    if (!blob_name_is_valid(name)) {
        return 0;
    }
    g_autofree char *path = partial_path(store, name);
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Returns the file's new length, or -1 with errno set. */
static off_t write_piece(int fd, const BlobPiece *piece)
{
    off_t held = lseek(fd, 0, SEEK_END);
    if (held >= 0 &&
        (uint64_t)held > piece->size) { /* begun by a sender that compressed it otherwise */
        held = ftruncate(fd, 0);
    }
    if (held < 0 || piece->offset > (uint64_t)held) {
        return held;
    }
    const bool written = lseek(fd, (off_t)piece->offset, SEEK_SET) >= 0 &&
                         fd_write_all(fd, piece->data, piece->length);
    return written ? MAX(held, (off_t)(piece->offset + piece->length)) : -1;
}

/* So that little is left to sync at the end, and a large blob does not fill the page cache. */
static void start_write_back(int fd, const BlobPiece *piece)
{
    const off_t stretch = (off_t)(piece->offset / WRITE_BACK_BYTES);
    if ((off_t)((piece->offset + piece->length) / WRITE_BACK_BYTES) == stretch) {
        return;
    }
    sync_file_range(fd, stretch * WRITE_BACK_BYTES, WRITE_BACK_BYTES, SYNC_FILE_RANGE_WRITE);
    if (stretch >= CACHED_STRETCHES) {
        posix_fadvise(fd, (stretch - CACHED_STRETCHES) * WRITE_BACK_BYTES, WRITE_BACK_BYTES,
                      POSIX_FADV_DONTNEED);
    }
}

bool blob_partial_add(BlobStore *store, const char *name, const BlobPiece *piece, uint64_t *length,
                      GError **error)
{
    if (!blob_name_check(name, error)) {
        return false;
    }
    if (piece->length > 0 &&
        (piece->offset > piece->size || piece->length > piece->size - piece->offset)) {
        return error_set(error, ERROR_INPUT, "a piece of blob %s lies past its end", name);
    }
    g_autofree char *path = partial_path(store, name);
    g_mutex_lock(&store->partials);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const bool appends = fd >= 0 && (uint64_t)lseek(fd, 0, SEEK_END) == piece->offset;
    const off_t held = fd >= 0 ? write_piece(fd, piece) : -1;
    const bool written = held >= 0 || error_set_errno(error, "cannot write %s", path);
    if (written && appends) {
        tallies_add(store->tallies, name, piece);
        start_write_back(fd, piece);
    } else {
        tallies_close(store->tallies, name, 0);
    }
    g_mutex_unlock(&store->partials);
    *length = (uint64_t)held;
    return written;
}

/* Moves a whole partial to `claimed`, where no other sender can change it. */
static bool claim(BlobStore *store, const char *name, uint64_t size, const char *claimed,
                  bool *is_checked)
{
    g_autofree char *path = partial_path(store, name);
    g_mutex_lock(&store->partials);
    const bool moved = blob_partial_length(store, name) == size && rename(path, claimed) == 0;
    *is_checked = tallies_close(store->tallies, name, size);
    g_mutex_unlock(&store->partials);
    return moved;
}

static bool check_and_commit(BlobStore *store, const char *name, const char *path, bool is_checked,
                             GError **error)
{
    g_auto(Fd) fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        return error_set_errno(error, "cannot read %s", path);
    }
    return (is_checked || blob_file_check(fd, path, name, error)) &&
           blob_layout_commit(store, fd, path, name, error);
}

bool blob_partial_finish(BlobStore *store, const char *name, uint64_t size, GError **error)
{
    g_autofree char *claimed = NULL;
    g_auto(Fd) fd = blob_name_check(name, error) ? blob_layout_create(store, &claimed, error) : -1;
    if (fd < 0) {
        return false;
    }
    bool is_checked = false;
    const bool finished =
        claim(store, name, size, claimed, &is_checked)
            ? check_and_commit(store, name, claimed, is_checked, error)
            : blob_store_has(store, name) ||
                  error_set(error, ERROR_UNAVAILABLE, "blob %s has not arrived whole", name);
    unlink(claimed);
    return finished;
}
