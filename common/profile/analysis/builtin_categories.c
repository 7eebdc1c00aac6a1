/* A function is judged by the words of its path: `__libc_malloc` is "libc malloc" and
 * `HashMap::insert` is "hash map insert". Whole words keep `block_size` out of Locks. */
#include "profile/analysis/categories.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *phrases; /* with '|' between; may be anywhere in the path */
    const char *names;   /* with '|' between; common words that count only as the whole path */

    /* Words with other meanings. In the user's code they count only as the last word, as in
     * `table_lock` and not `check_lock_time`. In a library they count anywhere. */
    const char *endings;
} Builtin;

/* The first that fits wins, so the more specific come first. */
static const Builtin builtins[] = {
    {"Drop", "drop in place|drop glue|drop slow|~|destructor|m dispose|m destroy", "", ""},
    {"Crypto",
     "sha|sha1|sha2|sha3|sha224|sha256|sha384|sha512|md5|blake2b|blake2s|blake2|blake3|keccak|"
     "ripemd160|aes|aesni|chacha|chacha20|poly1305|salsa20|hmac|ed25519|curve25519|x25519|fe25519|"
     "ge25519|secp256k1|ecdsa|rsa|dalek|encrypt|decrypt|cipher|openssl|evp|rustls|"
     "crypto sign|crypto box|crypto secretbox|crypto aead",
     "", "crypto|sodium"},
    {"Compression",
     "compress|decompress|uncompress|compression|deflate|inflate|zstd|lz4|lzma|zlib|gzip|bz2|"
     "brotli|snappy|miniz|flate2",
     "longest match", ""},
    {"Serialization",
     "serialize|deserialize|serializer|deserializer|serialise|deserialise|serialized|serde|marshal|"
     "unmarshal|protobuf|xdr|json|yaml|msgpack|cbor|bincode|flatbuffers|capnp|base64|varint",
     "", ""},
    {"Locks",
     "mutex|rwlock|rw lock|spinlock|spin lock|futex|condvar|condition variable|pthread cond|"
     "pthread barrier|lll lock|sem wait|sem post|semaphore|lock guard|unique lock|parking lot|"
     "trylock|lock acquire|lock release",
     "", "lock|unlock"},
    {ALLOCATION_CATEGORY,
     "malloc|calloc|realloc|cfree|int free|libc free|memalign|aligned alloc|sysmalloc|tcache|"
     "unlink chunk|operator new|operator delete|rust alloc|rust dealloc|rdl alloc|rdl dealloc|"
     "alloc alloc|raw vec|allocator|deallocate|jemalloc|tcmalloc|mi free|xmalloc|"
     "libjemalloc|libmimalloc|libtcmalloc|garbage collector|mallocgc|runtime newobject|"
     "runtime growslice|runtime gc|runtime scanobject|runtime greyobject|runtime bgsweep",
     "free|brk|sbrk|mmap|mmap64|munmap|mremap|madvise", "allocate"},
    {"Copying",
     "memcpy|memmove|mempcpy|memset|bzero|bcopy|strcpy|strncpy|stpcpy|strcat|strdup|strndup|"
     "copy nonoverlapping|copy from slice|extend from slice|to vec|to owned|std copy|"
     "uninitialized copy",
     "", "clone"},
    {"Hashing and maps",
     "hash|hashes|hasher|hashing|hashmap|hashtable|hashbrown|rehash|siphash|xxh32|xxh64|xxh3|fnv|"
     "fnv1a|murmur|murmur3|crc32|crc32c|unordered map|unordered set|std map|rb tree|btree|hsearch",
     "", ""},
    {"Formatting",
     "printf|fprintf|sprintf|snprintf|vprintf|vfprintf|vsprintf|vsnprintf|asprintf|vasprintf|"
     "sscanf|vfscanf|itoa|dtoa|strtod|strtol|strtoul|strtoll|strtoull|strftime|"
     "format int|format number|format string|format line|"
     "to string|to chars|from chars|num put|ostringstream|stringstream",
     "atoi|atol|atof", "fmt|format"},
    {"I/O",
     "std io|std fs|std net|io file|io new|libc read|libc write|libc send|libc recv|libc open64|"
     "fread|fwrite|fgets|fputs|fflush|fopen|fclose|fsync|fdatasync|pread|pread64|pwrite|pwrite64|"
     "readv|writev|sendto|sendmsg|recvfrom|recvmsg|sendfile|epoll|io uring|basic ostream|"
     "basic istream|basic filebuf|ostream|istream",
     "read|write|open|open64|openat|close|send|recv|poll|select|accept|accept4|connect|lseek|puts|"
     "putchar|getline|getc|putc|fgetc|fputc|stat|fstat",
     ""},
};

/* Lowercase words with one space between and around them. */
static char *split_words(const char *path)
{
    GString *words = g_string_new(" ");
    for (const char *at = path; *at != '\0'; at++) {
        bool starts_word = at > path && g_ascii_isupper(*at) && g_ascii_islower(at[-1]);
        if ((starts_word || !g_ascii_isalnum(*at)) && words->str[words->len - 1] != ' ') {
            g_string_append_c(words, ' ');
        }
        if (*at == '~' && !g_str_has_suffix(words->str, " operator ")) {
            g_string_append(words, "~ ");
        } else if (g_ascii_isalnum(*at)) {
            g_string_append_c(words, g_ascii_tolower(*at));
        }
    }
    if (words->str[words->len - 1] != ' ') {
        g_string_append_c(words, ' ');
    }
    return g_string_free(words, false);
}

typedef struct {
    GHashTable *phrases, *names, *endings; /* each to its place in `builtins` */
    GHashTable *first_words;               /* of the phrases and endings; most words are none */
} Index;

static void index_list(Index *index, GHashTable *table, const char *list, const char *frame,
                       size_t rank)
{
    g_auto(GStrv) entries = g_strsplit(list, "|", -1);
    for (GStrv entry = entries; *entry != NULL; entry++) {
        g_hash_table_insert(table, g_strconcat(frame, *entry, frame, NULL), GSIZE_TO_POINTER(rank));
        g_hash_table_add(index->first_words, g_strndup(*entry, strcspn(*entry, " ")));
    }
}

/* Names get spaces around them, as split_words gives. */
static gpointer build_index(gpointer unused G_GNUC_UNUSED)
{
    Index *index = g_new(Index, 1);
    index->phrases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    index->names = g_hash_table_new_similar(index->phrases);
    index->endings = g_hash_table_new_similar(index->phrases);
    index->first_words = g_hash_table_new_similar(index->phrases);
    for (size_t rank = 0; rank < G_N_ELEMENTS(builtins); rank++) {
        index_list(index, index->phrases, builtins[rank].phrases, "", rank);
        index_list(index, index->names, builtins[rank].names, " ", rank);
        index_list(index, index->endings, builtins[rank].endings, "", rank);
    }
    return index;
}

static size_t rank_of(GHashTable *table, const char *key)
{
    gpointer rank = NULL;
    bool found = g_hash_table_lookup_extended(table, key, NULL, &rank);
    return found ? GPOINTER_TO_SIZE(rank) : SIZE_MAX;
}

/* The best rank of the phrases that start at `word`. */
static size_t rank_from(const Index *index, char *word, bool is_library)
{
    enum {
        LONGEST_PHRASE = 3
    };
    size_t best = SIZE_MAX;
    char *end = strchr(word, ' ');
    for (int count = 0; count < LONGEST_PHRASE && end != NULL; count++) {
        *end = '\0';
        if (count == 0 && !g_hash_table_contains(index->first_words, word)) {
            *end = ' ';
            break;
        }
        size_t rank = rank_of(index->phrases, word);
        if (rank == SIZE_MAX && (is_library || end[1] == '\0')) {
            rank = rank_of(index->endings, word);
        }
        best = MIN(best, rank);
        *end = ' ';
        end = strchr(end + 1, ' ');
    }
    return best;
}

const char *builtin_category(const char *normalized, const char *path, bool is_library)
{
    static GOnce once = G_ONCE_INIT;
    const Index *index = g_once(&once, build_index, NULL);
    g_autofree char *words = split_words(path);
    if (g_str_equal(words, " clone ") || g_str_equal(words, " gi clone ")) {
        return NULL; /* the system call that starts a thread */
    }
    if (g_str_has_suffix(path, "::drop") && (is_library || strstr(normalized, "Drop") != NULL)) {
        return builtins[0].name;
    }
    size_t best = rank_of(index->names, words);
    for (char *word = words + 1; *word != '\0'; word = strchr(word, ' ') + 1) {
        size_t rank = rank_from(index, word, is_library);
        best = MIN(best, rank);
    }
    return best != SIZE_MAX ? builtins[best].name : NULL;
}
