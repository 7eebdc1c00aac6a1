#include "project/patch/screen.h"

#include "base/text/text.h"
#include "project/patch/diff.h"
#include "wire/message.h"

#include <zlib.h>

#define BINARY_START "GIT binary patch"
#define MESSAGE "its message"

enum {
    LARGEST_BINARY = 256 << 20, /* of a file's bytes, no more are searched */
    MOST_NAMED = 5,
    SHORTEST_HASH = 7,
};

static Span span_of_bytes(GBytes *bytes)
{
    const char *data = g_bytes_get_data(bytes, NULL) ?: "";
    return (Span){data, data + g_bytes_get_size(bytes)};
}

/* The path after the change, if the line tells one. */
static const char *path_in(Arena *arena, Span line)
{
    if (span_starts_with(line, "diff --git ")) {
        line = span_last_word(span_trim(line));
    } else if (span_take(&line, "+++ ")) {
        line.end = span_find(line, "\t") ?: line.end;
    } else {
        return NULL;
    }
    span_take(&line, "b/");
    return arena_keep(arena, span_copy(span_trim(line)), g_free);
}

static void learn_from_file(Secrets *secrets, const char *path, const GString *content)
{
    const Span text = {content->str, content->str + content->len};
    const bool is_dump =
        (span_find(text, "\nPATH=/") != NULL || span_find(text, " PATH=\"/") != NULL) &&
        (span_find(text, "HOME=") != NULL || span_find(text, "PWD=") != NULL);
    (is_dump || secrets_is_listing_path(path) ? secrets_add_listing : secrets_add_evident)(secrets,
                                                                                           text);
}

static void learn(Arena *arena, Secrets *secrets, Span patch)
{
    const char *path = "";
    GString *content = arena_string(arena);
    while (!span_is_empty(patch)) {
        Span line = span_take_line(&patch);
        const char *next = path_in(arena, line);
        if (next != NULL) {
            learn_from_file(secrets, path, content);
            g_string_truncate(content, 0);
            path = next;
        }
        line.start += !span_is_empty(line) && strchr("+- ", *line.start) != NULL;
        g_string_append_len(g_string_append_c(content, '\n'), line.start,
                            (gssize)span_length(line));
    }
    learn_from_file(secrets, path, content);
}

/* Git's binary hunks: lines of base 85, which hold a deflated file or delta. */

static void decode_line(Span line, GString *out)
{
    static const char digits[] = G_CSET_DIGITS G_CSET_A_2_Z G_CSET_a_2_z "!#$%&()*+-;<=>?@^_`{|}~";
    int left = g_ascii_isupper(*line.start) ? *line.start - 'A' + 1 : *line.start - 'a' + 27;
    for (const char *group = line.start + 1; line.end - group >= 5; group += 5) {
        uint32_t word = 0;
        for (int i = 0; i < 5; i++) {
            word = word * 85 + (uint32_t)(strchrnul(digits, group[i]) - digits);
        }
        for (int shift = 24; shift >= 0 && left > 0; shift -= 8, left--) {
            g_string_append_c(out, (char)(word >> shift));
        }
    }
}

/* Leaves the bytes that a delta inserts, and gives their count. */
static size_t keep_insertions(unsigned char *delta, size_t length)
{
    size_t at = 0;
    for (int sizes = 2; sizes > 0 && at < length; at++) {
        sizes -= delta[at] < 0x80;
    }
    size_t kept = 0;
    while (at < length) {
        const unsigned command = delta[at++];
        const size_t count = command < 0x80 ? MIN(command, length - at) : 0;
        memmove(delta + kept, delta + at, count);
        kept += count;
        at += command < 0x80 ? count : (size_t)__builtin_popcount(command & 0x7f);
    }
    return kept;
}

/* Cuts one off the front, or gives NULL. */
static GBytes *take_binary_hunk(Span *rest)
{
    Span after = *rest;
    Span heading = span_take_line(&after);
    const bool is_delta = span_take(&heading, "delta ");
    uint64_t size = 0;
    if (!(is_delta || span_take(&heading, "literal ")) || !span_take_decimal(&heading, &size)) {
        return NULL;
    }
    g_autoptr(GString) deflated = g_string_new(NULL);
    for (Span ahead = after, line;
         !span_is_empty(line = span_trim(span_take_line(&ahead))) && span_find(line, " ") == NULL;
         after = ahead) {
        decode_line(line, deflated);
    }
    span_skip_spaces(&after);
    *rest = after;
    uLongf length = MIN(size, LARGEST_BINARY);
    unsigned char *content = g_malloc(length + 1);
    uncompress(content, &length, (const Bytef *)deflated->str, deflated->len);
    return g_bytes_new_take(content, is_delta ? keep_insertions(content, length) : length);
}

typedef struct {
    int balance;      /* how much more often the new side has it, in the commit at hand */
    const char *path; /* where it was last added */
    bool is_brought_in;
} Tally;

typedef struct {
    Arena *arena;
    const Secrets *secrets;
    GHashTable *tallies; /* by Secret */
    const char *path;
    GString *shown; /* the patch without the binary hunks that hold secrets */
    bool has_any;
} Count;

/* `sign` is 1 for new text, -1 for old text, and 0 for both. Returns whether it holds any. */
static bool count_in(Count *count, Span text, int sign)
{
    g_autoptr(GArray) places = secrets_find(count->secrets, text);
    for (guint i = 0; i < places->len; i++) {
        const Secret *secret = g_array_index(places, SecretPlace, i).secret;
        Tally *tally = g_hash_table_lookup(count->tallies, secret);
        if (tally == NULL) {
            tally = arena_array(count->arena, Tally, 1);
            g_hash_table_insert(count->tallies, (void *)secret, tally);
        }
        tally->balance += sign;
        tally->path = sign > 0 ? count->path : tally->path;
    }
    count->has_any |= places->len > 0;
    return places->len > 0;
}

/* The new file comes first, and then the old one. Returns whether either holds a secret. */
static bool count_binary(Count *count, Span *rest)
{
    bool holds = false;
    for (int sign = 1; sign >= -1; sign -= 2) {
        g_autoptr(GBytes) content = take_binary_hunk(rest);
        holds |= content != NULL && count_in(count, span_of_bytes(content), sign);
    }
    return holds;
}

/* What one commit of a series adds is brought in, even if the next takes it out. */
static void close_commit(Count *count)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, count->tallies);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Tally *tally = value;
        tally->is_brought_in |= tally->balance > 0;
        tally->balance = 0;
    }
    count->path = MESSAGE;
}

static bool starts_commit(Span line)
{
    const char *hash = NULL;
    uint64_t ignored = 0;
    return (span_take(&line, "From ") || span_take(&line, "commit ")) && (hash = line.start) &&
           span_take_hex(&line, &ignored) && line.start - hash >= SHORTEST_HASH;
}

static int sign_of(const Count *count, Span line)
{
    if (span_starts_with(line, "--- ") || span_starts_with(line, "rename from ")) {
        return -1;
    }
    if (span_starts_with(line, "+") || span_starts_with(line, "rename to ") ||
        g_str_equal(count->path, MESSAGE)) {
        return !span_starts_with(line, "diff ");
    }
    return -span_starts_with(line, "-");
}

static void count_all(Count *count, Span rest)
{
    while (!span_is_empty(rest)) {
        const Span line = span_take_line(&rest);
        if (starts_commit(line)) {
            close_commit(count);
        }
        count->path = path_in(count->arena, line) ?: count->path;
        count_in(count, line, sign_of(count, line));
        if (span_starts_with(line, BINARY_START) && count_binary(count, &rest)) {
            g_string_append(count->shown, "Binary content with a secret is left out\n");
        } else {
            g_string_append_len(count->shown, line.start, rest.start - line.start);
        }
    }
    close_commit(count);
}

static const char *conclude(const Count *count, Secrets *held)
{
    g_autoptr(GString) named = g_string_new(NULL);
    unsigned found = 0;
    const GPtrArray *all = secrets_list(count->secrets);
    for (guint i = 0; i < all->len; i++) {
        const Secret *secret = all->pdata[i];
        const Tally *tally = g_hash_table_lookup(count->tallies, secret);
        if (tally != NULL) {
            secrets_add(held, secret->name, secret->value);
        }
        if (tally != NULL && tally->is_brought_in && !secret->is_trivial && found++ < MOST_NAMED) {
            g_autofree char *path = secrets_mask(count->secrets, tally->path);
            g_autofree char *shown = text_one_line(path);
            g_string_append_printf(named, "%s" SECRET_MARK_START "%s} in %s", found > 1 ? ", " : "",
                                   secret->name, shown);
        }
    }
    return found == 0
               ? NULL
               : arena_printf(count->arena,
                              "The patch holds %s: %s%s. It is stored masked, and is never "
                              "built. Offer it again without %s.",
                              found > 1 ? "secrets" : "a secret", named->str,
                              found > MOST_NAMED ? ", and more" : "", found > 1 ? "them" : "that");
}

static GBytes *keep_bytes(Arena *arena, GBytes *bytes)
{
    return arena_keep(arena, bytes, (GDestroyNotify)g_bytes_unref);
}

Screening patch_screen(Arena *arena, GBytes *patch, Secrets *secrets)
{
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    learn(arena, secrets, span_of_bytes(restored));
    Count count = {.arena = arena,
                   .secrets = secrets,
                   .tallies = arena_table(arena, NULL, NULL),
                   .path = MESSAGE,
                   .shown = arena_string(arena)};
    count_all(&count, span_of_bytes(restored));
    Screening screening = {.held = arena_keep(arena, secrets_new(), (GDestroyNotify)secrets_unref)};
    screening.finding = conclude(&count, screening.held);
    g_autoptr(GBytes) text = screening.finding != NULL
                                 ? g_bytes_new(count.shown->str, count.shown->len)
                                 : g_bytes_ref(patch);
    screening.masked =
        keep_bytes(arena, count.has_any ? secrets_mask_bytes(secrets, text) : g_bytes_ref(text));
    return screening;
}

GBytes *patch_unmask(Arena *arena, GBytes *patch, const Secrets *secrets)
{
    const Span text = span_of_bytes(patch);
    const char *diff = span_find(text, "--- ") ?: text.end;
    GString *whole = g_string_new_len(text.start, diff - text.start);
    secrets_append_unmasked(secrets, whole, (Span){diff, text.end});
    return keep_bytes(arena, g_string_free_to_bytes(whole));
}

char *patch_fingerprint(const Pb__AddHypothesis *request)
{
    if (request->fingerprint != NULL && text_matches("^[0-9a-f]{64}\\z", request->fingerprint)) {
        return g_strdup(request->fingerprint);
    }
    Pb__AddHypothesis essence = *request;
    essence.originals = NULL;
    g_autoptr(GBytes) packed = message_pack(&essence.base);
    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);
}
