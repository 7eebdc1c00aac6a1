#include "logs/sql_shape.h"

enum {
    MOST_BRACKETS = 32, /* deeper ones are only copied */
    CHUNK_BYTES = 16,
    MOST_GROWTH = 3, /* "(1)" becomes "(...)", and a space may come before a token */
};

#define LONGEST_TAG 64

/* Where SQL's longer tokens end. Each sql_skip_ function is given a token's first byte, and
 * returns what follows its last. A token that is cut short ends with the text. */

/* Quoted by its first byte, which stands for itself when doubled. */
static const char *sql_skip_quoted(const char *at, const char *end, bool has_backslashes)
{
    const char quote = *at++;
    for (const char *close; (close = memchr(at, quote, (size_t)(end - at))) != NULL;) {
        const char *escapes = close;
        while (has_backslashes && escapes > at && escapes[-1] == '\\') {
            escapes--;
        }
        at = close + 1;
        if ((close - escapes) % 2 == 0) {
            if (at == end || *at != quote) {
                return at;
            }
            at++;
        }
    }
    return end;
}

static const char *sql_skip_number(const char *at, const char *end)
{
    const bool is_hex = end - at > 1 && (at[1] | ' ') == 'x';
    for (at++; at < end && (guchar)(*at - '0') < 10;) {
        at++;
    }
    for (; at < end; at++) {
        const bool is_sign = (*at == '-' || *at == '+') && (at[-1] | ' ') == 'e' && !is_hex;
        if (!g_ascii_isalnum(*at) && *at != '.' && *at != '_' && !is_sign) {
            break;
        }
    }
    return at;
}

/* These two return `at` if no such token starts there. */
static const char *sql_skip_comment(const char *at, const char *end, SqlDialect dialect)
{
    Span rest = {at, end};
    if (span_take(&rest, "--")) {
        return memchr(at, '\n', (size_t)(end - at)) ?: end;
    }
    for (size_t depth = span_take(&rest, "/*"); depth > 0 && !span_is_empty(rest);) {
        if (span_take(&rest, "*/")) {
            depth--;
        } else if (dialect == SQL_POSTGRESQL && span_take(&rest, "/*")) {
            depth++;
        } else {
            rest.start++;
        }
    }
    return rest.start;
}

static const char *sql_skip_dollar_quoted(const char *at, const char *end)
{
    const char *last = at + 1;
    while (last < end && last - at < LONGEST_TAG &&
           (g_ascii_isalpha(*last) || *last == '_' || (guchar)*last >= 0x80 ||
            (last > at + 1 && g_ascii_isdigit(*last)))) {
        last++;
    }
    if (last == end || *last != '$') {
        return at;
    }
    const size_t length = (size_t)(last + 1 - at);
    const char *close = memmem(last + 1, (size_t)(end - last - 1), at, length);
    return close != NULL ? close + length : end;
}

typedef struct {
    SqlDialect dialect;
    bool is_readable;
    const char *at, *end;
    char *start, *out;
    bool had_space;
    const char *word_end; /* of the last word written */
    char *opened[MOST_BRACKETS];
    size_t depth;
} Shaper;

static inline bool starts_word(char byte)
{
    return ((guchar)((byte | ' ') - 'a') < 26) | (byte == '_') | ((guchar)byte >= 0x80);
}

static inline bool is_word_byte(char byte)
{
    return starts_word(byte) || g_ascii_isdigit(byte) || byte == '$';
}

/* What was written before `place`, without a space at its end. */
static Span written_before(const Shaper *shaper, const char *place)
{
    return (Span){shaper->start, place - (place > shaper->start && place[-1] == ' ')};
}

/* `word` is in lower case. */
static inline bool ends_with_word(Span text, const char *word)
{
    const size_t length = strlen(word);
    if (span_length(text) < length) {
        return false;
    }
    const char *start = text.end - length;
    for (size_t i = length; i-- > 0;) {
        if ((start[i] | ' ') != word[i]) {
            return false;
        }
    }
    return start == text.start || !is_word_byte(start[-1]);
}

/* A key has a space only between two words. */
static inline void start_token(Shaper *shaper)
{
    if (shaper->is_readable && shaper->had_space && shaper->out > shaper->start) {
        *shaper->out++ = ' ';
    }
    shaper->had_space = false;
}

static void put_literal(Shaper *shaper, const char *end)
{
    start_token(shaper);
    *shaper->out++ = '?';
    shaper->at = end;
}

static void put_as_it_is(Shaper *shaper, const char *end)
{
    start_token(shaper);
    shaper->out = mempcpy(shaper->out, shaper->at, (size_t)(end - shaper->at));
    shaper->at = end;
}

static inline void put_byte(Shaper *shaper)
{
    start_token(shaper);
    *shaper->out++ = *shaper->at++;
}

static const char *skip_word(const char *at, const char *end)
{
    while (at < end && is_word_byte(*at)) {
        at++;
    }
    return at;
}

/* NULL, TRUE and FALSE are values, except in IS NULL and NOT NULL. */
static bool is_constant(const Shaper *shaper, Span word)
{
    const Span before = written_before(shaper, shaper->out);
    return (ends_with_word(word, "null") || ends_with_word(word, "true") ||
            ends_with_word(word, "false")) &&
           !ends_with_word(before, "is") && !ends_with_word(before, "not");
}

/* One of those constants, or the letter before a string such as E'a'. */
static bool put_special_word(Shaper *shaper, Span word)
{
    Span rest = {word.end, shaper->end};
    const char letter = (char)(*word.start | ' ');
    if (span_length(word) == 1 && letter == 'u' && span_starts_with(rest, "&'")) {
        rest.start++;
    }
    if (span_length(word) == 1 && span_starts_with(rest, "'") && strchr("ebxnu", letter) != NULL) {
        put_literal(shaper, sql_skip_quoted(rest.start, rest.end, letter == 'e'));
        return true;
    }
    if (is_constant(shaper, word)) {
        put_literal(shaper, word.end);
        return true;
    }
    return false;
}

/* Copies in lower case up to the end of a word, and returns its length. `out` has room for a chunk
 * more. Most of a statement is words, and a loop over bytes mispredicts the end of each. */
static inline size_t copy_word(const char *at, const char *end, char *out)
{
    typedef guchar Chunk __attribute__((vector_size(CHUNK_BYTES)));
    for (size_t length = 0;; length += CHUNK_BYTES) {
        char last[CHUNK_BYTES] = "";
        const size_t left = (size_t)(end - at) - length;
        Chunk bytes;
        memcpy(&bytes, left >= CHUNK_BYTES ? at + length : memcpy(last, at + length, left),
               CHUNK_BYTES);
        const Chunk lower = bytes | (Chunk)(((bytes - 'A') < 26) & ' ');
        const Chunk others = (Chunk) ~(((lower - 'a') < 26) | ((bytes - '0') < 10) |
                                       (bytes == '_') | (bytes == '$') | (bytes >= 0x80));
        memcpy(out + length, &lower, CHUNK_BYTES);
        uint64_t halves[2];
        memcpy(halves, &others, CHUNK_BYTES);
        if ((halves[0] | halves[1]) != 0) {
            const size_t half = halves[0] == 0;
            return length + 8 * half + (size_t)__builtin_ctzll(GUINT64_FROM_LE(halves[half])) / 8;
        }
    }
}

/* Without a branch, since most words are not. */
static inline bool may_be_special(const char *lower, size_t length)
{
    return (length == 1) | (memcmp(lower, "null", 4) == 0) | (memcmp(lower, "true", 4) == 0) |
           (memcmp(lower, "fals", 4) == 0);
}

static inline void put_word(Shaper *shaper)
{
    const char *at = shaper->at;
    char *out = shaper->out;
    *out = ' ';
    out += shaper->is_readable ? shaper->had_space && out > shaper->start : shaper->word_end == out;
    const size_t length = copy_word(at, shaper->end, out);
    if (may_be_special(out, length) && put_special_word(shaper, (Span){at, at + length})) {
        return;
    }
    if (shaper->is_readable) {
        memcpy(out, at, length);
    }
    shaper->word_end = shaper->out = out + length;
    shaper->at = at + length;
    shaper->had_space = false;
}

/* Whether a - or + here belongs to the number after it, and subtracts from nothing. */
static bool is_sign(const Shaper *shaper)
{
    static const char *const keywords[] = {"select", "and",   "or",     "between", "when",  "then",
                                           "else",   "limit", "offset", "where",   "return"};
    const char *next = shaper->at + 1;
    next += next < shaper->end && *next == '.';
    if (next >= shaper->end || !g_ascii_isdigit(*next)) {
        return false;
    }
    const Span before = written_before(shaper, shaper->out);
    if (span_is_empty(before) || !is_word_byte(before.end[-1])) {
        return span_is_empty(before) || strchr(")]?\"`", before.end[-1]) == NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        if (ends_with_word(before, keywords[i])) {
            return true;
        }
    }
    return false;
}

/* Literals alone, perhaps with casts or in rows. */
static bool is_list_of_literals(Span list)
{
    while (!span_is_empty(list)) {
        if (*list.start == '?' || *list.start == ',' || *list.start == '(' || *list.start == ')') {
            list.start++;
        } else if (span_take(&list, "::")) {
            list.start = skip_word(list.start, list.end);
        } else if (strchr(" []", *list.start++) == NULL) {
            return false;
        }
    }
    return true;
}

/* The list's first item if all others are the same, or else the whole list. */
static Span without_repeats(Span list)
{
    Span item = {list.start, list.start};
    for (int depth = 0; item.end < list.end && (depth > 0 || *item.end != ','); item.end++) {
        depth += (*item.end == '(' || *item.end == '[') - (*item.end == ')' || *item.end == ']');
    }
    Span rest = {item.end, list.end};
    while (span_take(&rest, ",")) {
        span_skip_spaces(&rest);
        if (span_length(rest) < span_length(item) ||
            memcmp(rest.start, item.start, span_length(item)) != 0) {
            return list;
        }
        rest.start += span_length(item);
    }
    return span_is_empty(rest) ? item : list;
}

static void close_bracket(Shaper *shaper)
{
    put_byte(shaper);
    if (shaper->depth == 0 || --shaper->depth >= MOST_BRACKETS) {
        return;
    }
    char *open = shaper->opened[shaper->depth];
    shaper->word_end = NULL;
    const Span group = {open, shaper->out};
    Span before = written_before(shaper, open);
    if (span_ends_with(before, ",")) {
        before = written_before(shaper, before.end - 1);
        if (span_length(before) >= span_length(group) &&
            span_equals((Span){before.end - span_length(group), before.end}, group)) {
            shaper->out = shaper->start + span_length(before);
        }
    } else if (ends_with_word(before, *open == '(' ? "in" : "array") && span_length(group) > 2) {
        const char close = shaper->out[-1];
        const Span items = span_trim((Span){open + 1, shaper->out - 1});
        shaper->out = is_list_of_literals(group) ? mempcpy(open + 1, "...", 3)
                                                 : open + (without_repeats(items).end - open);
        *shaper->out++ = close;
    }
}

static void open_bracket(Shaper *shaper)
{
    put_byte(shaper);
    if (shaper->depth++ < MOST_BRACKETS) {
        shaper->opened[shaper->depth - 1] = shaper->out - 1;
    }
}

/* $1, ?2, SQLite's :name, or a dollar-quoted string. */
static void put_parameter(Shaper *shaper)
{
    const char *at = shaper->at;
    const bool is_sqlite = shaper->dialect == SQL_SQLITE;
    const char *end = *at == '$' && !is_sqlite ? sql_skip_dollar_quoted(at, shaper->end) : at;
    if (end == at && at + 1 < shaper->end &&
        (is_sqlite ? is_word_byte(at[1]) : *at == '$' && g_ascii_isdigit(at[1]))) {
        end = skip_word(at + 1, shaper->end);
    }
    if (end > at) {
        put_literal(shaper, end);
    } else {
        put_byte(shaper);
    }
}

/* - + . and /, which may start a comment or a number. */
static void put_operator(Shaper *shaper)
{
    const char *at = shaper->at;
    const char *after_comment = sql_skip_comment(at, shaper->end, shaper->dialect);
    if (after_comment > at) {
        shaper->at = after_comment;
        shaper->had_space = true;
    } else if (*at == '.' ? at + 1 < shaper->end && g_ascii_isdigit(at[1])
                          : *at != '/' && is_sign(shaper)) {
        put_literal(shaper, sql_skip_number(at + 1, shaper->end));
    } else {
        put_byte(shaper);
    }
}

static void put_token(Shaper *shaper)
{
    const char *at = shaper->at;
    switch (*at) {
    case ' ':
    case '\0':
    case '\t' ... '\r':
        shaper->had_space = true;
        shaper->at++;
        break;
    case '0' ... '9':
        put_literal(shaper, sql_skip_number(at, shaper->end));
        break;
    case '\'':
        put_literal(shaper, sql_skip_quoted(at, shaper->end, false));
        break;
    case '"':
    case '`':
        put_as_it_is(shaper, sql_skip_quoted(at, shaper->end, false));
        break;
    case '[':
        if (shaper->dialect == SQL_SQLITE) {
            const char *close = memchr(at, ']', (size_t)(shaper->end - at));
            put_as_it_is(shaper, close != NULL ? close + 1 : shaper->end);
            break;
        }
        G_GNUC_FALLTHROUGH;
    case '(':
        open_bracket(shaper);
        break;
    case ')':
    case ']':
        close_bracket(shaper);
        break;
    case '$':
    case '?':
    case ':':
    case '@':
        put_parameter(shaper);
        break;
    case '-':
    case '+':
    case '.':
    case '/':
        put_operator(shaper);
        break;
    default:
        put_byte(shaper);
    }
}

Span sql_shape(Span statement, SqlDialect dialect, ShapeStyle style, GString *buffer)
{
    char *start =
        g_string_set_size(buffer, MOST_GROWTH * span_length(statement) + CHUNK_BYTES)->str;
    Shaper shaper = {.dialect = dialect,
                     .is_readable = style == SHAPE_READABLE,
                     .at = statement.start,
                     .end = statement.end,
                     .start = start,
                     .out = start};
    while (shaper.at < shaper.end) {
        const bool is_space = (*shaper.at == ' ') & (shaper.at + 1 < shaper.end);
        shaper.had_space |= is_space;
        shaper.at += is_space;
        if (starts_word(*shaper.at)) {
            put_word(&shaper);
        } else {
            put_token(&shaper);
        }
    }
    while (shaper.out > start && (shaper.out[-1] == ';' || shaper.out[-1] == ' ')) {
        shaper.out--;
    }
    return (Span){start, shaper.out};
}
