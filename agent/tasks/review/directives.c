/* Each directive is read as the flag that would do the same, and the flags of both sides are
 * counted. Comments and strings that only name one do not count. */
#include "base/files.h"
#include "base/text/text.h"
#include "tasks/review/review.h"

#define STRING "\"(?:[^\"\\\\\\n]++|\\\\.)*+\""

/* Matches what is passed over too, so that nothing inside it is matched. */
#define TOKEN                                                                                      \
    "(?s)/\\*.*?\\*/|//[^\\n]*|'(?:[^'\\\\\\n]|\\\\.)'|" STRING "|"                                \
    "(#[ \\t]*(?:pragma\\b|(?:define|undef)[ \\t]+(?:NDEBUG|assert|_FORTIFY_SOURCE|"               \
    "_GLIBCXX_\\w*ASSERTIONS|_LIBCPP_HARDENING_MODE)\\b)(?:[^\\n/\\\\]++|\\\\.)*+|"                \
    "\\b_Pragma\\s*\\(\\s*" STRING "|\\b(?:__)?optimize(?:__)?\\s*\\((?:[\\s,]|" STRING ")++\\)|"  \
    "\\b(?:__)?(?:no_stack_protector|nocf_check)(?:__)?\\b)"

static const struct {
    const char *pattern;
    const char *flag;
} SPELLINGS[] = {
    {"^_*no_stack_protector", "-fno-stack-protector"},
    {"^_*nocf_check", "-fcf-protection=none"},
    {"clang\\s+fp\\b.*reassociate\\s*\\(\\s*on", "-fassociative-math"},
    {"clang\\s+fp\\b.*reciprocal\\s*\\(\\s*on", "-freciprocal-math"},
    {"float_control\\s*\\(\\s*precise\\s*,\\s*off", "-ffast-math"},
    {"STDC\\s+CX_LIMITED_RANGE\\s+ON", "-fcx-limited-range"},
    {"STDC\\s+FP_CONTRACT\\s+OFF", "-ffp-contract=off"},
};

/* How many more times a flag is given after the patch than before. */
typedef struct {
    int in_all;
    GHashTable *by_file;
} Change;

struct Directives {
    const Review *review;
    GRegex *token;
    GHashTable *changes; /* Change by flag */
};

Directives *directives_new(const Review *review)
{
    Arena *arena = review->attempt->arena;
    GRegex *token = g_regex_new(TOKEN, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    return arena_value(arena, Directives,
                       {review, arena_keep(arena, token, (GDestroyNotify)g_regex_unref),
                        arena_table(arena, g_str_hash, g_str_equal)});
}

bool directives_may_be_in(const char *name)
{
    static const char *const suffixes[] = {
        ".c",   ".h",   ".cc",  ".hh",  ".cpp", ".hpp", ".cxx", ".hxx", ".c++", ".C", ".H",  ".inc",
        ".inl", ".ipp", ".tcc", ".def", ".cu",  ".cuh", ".m",   ".mm",  ".y",   ".l", ".go", NULL};
    return g_strv_contains(suffixes, strrchr(name, '.') ?: "");
}

/* Adds each match of the pattern after a prefix. */
static void add_matches(GStrvBuilder *flags, const char *prefix, const char *pattern, Span text)
{
    g_auto(GStrv) matches = text_find_all(pattern, text);
    for (char **match = matches; *match != NULL; match++) {
        g_autofree char *flag = g_strconcat(prefix, *match, NULL);
        g_strv_builder_add(flags, flag);
    }
}

static void translate(GStrvBuilder *flags, const char *directive)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++) {
        if (text_matches(SPELLINGS[i].pattern, directive)) {
            g_strv_builder_add(flags, SPELLINGS[i].flag);
        }
    }
    g_autofree char *options = text_find("(?s)optimize_*\\b(.*)", directive);
    if (options != NULL) {
        add_matches(flags, "-", "[\",]\\s*-?(O\\w*)", span_of(options));
        add_matches(flags, "-f", "[\",]\\s*(?:-f)?([a-z][-=\\w]*)", span_of(options));
    }
    add_matches(flags, "-U", "^#\\s*undef\\s+(\\w+)", span_of(directive));
    g_autofree char *macro = text_find("^#\\s*define\\s+(\\w+(?:[ \\t]+\\w+)?)", directive);
    if (macro != NULL) {
        g_auto(GStrv) parts = text_find_all("\\w+", span_of(macro));
        g_autofree char *flag = g_strconcat("-D", parts[0], parts[1] ? "=" : NULL, parts[1], NULL);
        g_strv_builder_add(flags, flag);
    }
}

static GStrv find_flags(const Directives *directives, const char *name, Span text)
{
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    if (g_str_has_suffix(name, ".go")) {
        add_matches(flags, "", "(?m)(?:^[/ \\t]*#cgo [^:\\n]*:|\\G(?!\\A))[ \\t]+(\\S+)", text);
        return g_strv_builder_end(flags);
    }
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match_full(directives->token, text.start, (gssize)span_length(text), 0, 0, &match,
                            NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        if (g_match_info_get_match_count(match) > 1) {
            g_autofree char *directive = g_match_info_fetch(match, 1);
            translate(flags, directive);
        }
    }
    return g_strv_builder_end(flags);
}

static void count(Directives *directives, const char *flag, const char *name, int step)
{
    Arena *arena = directives->review->attempt->arena;
    Change *change = g_hash_table_lookup(directives->changes, flag);
    if (change == NULL) {
        change = arena_value(arena, Change, {0, arena_table(arena, g_str_hash, g_str_equal)});
        g_hash_table_insert(directives->changes, arena_text(arena, flag), change);
    }
    int *in_file = g_hash_table_lookup(change->by_file, name);
    if (in_file == NULL) {
        in_file = arena_array(arena, int, 1);
        g_hash_table_insert(change->by_file, arena_text(arena, name), in_file);
    }
    change->in_all += step;
    *in_file += step;
}

void directives_read(Directives *directives, ReviewSide side, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) content = directives_may_be_in(name) ? review_read(path) : NULL;
    if (content == NULL) {
        return;
    }
    g_auto(GStrv) flags = find_flags(directives, name, span_of(g_bytes_get_data(content, NULL)));
    for (char **flag = flags; *flag != NULL; flag++) {
        count(directives, *flag, name, side == REVIEW_AFTER ? 1 : -1);
    }
}

/* The first by name of the files that changed as the whole did. */
static const char *find_place(const Change *change)
{
    const char *first = NULL;
    GHashTableIter files;
    g_hash_table_iter_init(&files, change->by_file);
    for (void *name, *in_file; g_hash_table_iter_next(&files, &name, &in_file);) {
        if (*(int *)in_file * change->in_all > 0 && (first == NULL || strcmp(name, first) < 0)) {
            first = name;
        }
    }
    return first;
}

/* A directive overrules the command line, which may have asked for the top level. */
void directives_compare(const Directives *directives)
{
    const Review *review = directives->review;
    GHashTableIter changes;
    g_hash_table_iter_init(&changes, directives->changes);
    for (void *flag, *value; g_hash_table_iter_next(&changes, &flag, &value);) {
        const Change *change = value;
        const Stances stances =
            safeguards_read(review->safeguards, LANGUAGE_C, (const char *[]){flag, NULL});
        for (size_t i = 0; change->in_all != 0 && i < SAFEGUARD_COUNT; i++) {
            const Stance stance = stances.to[i];
            const bool is_added = change->in_all > 0;
            if (stance.flag != NULL &&
                (is_added ? stance.level < safeguard_top_level(i) : stance.level > LEVEL_USUAL)) {
                review_note(review, safeguard_title(i), "a line of %s %s as %s does",
                            find_place(change), is_added ? "now acts" : "no longer acts",
                            stance.flag);
            }
        }
    }
}
