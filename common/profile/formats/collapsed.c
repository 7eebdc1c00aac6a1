/* Collapsed stacks: `outer;inner;leaf COUNT`. */
#include "base/arena.h"
#include "base/huge_pages.h"
#include "base/text/lexicon.h"
#include "base/text/number.h"
#include "base/text/text.h"
#include "profile/formats/formats.h"
#include "profile/formats/lines.h"

#include <math.h>
#include <string.h>

enum {
    LINES_TO_RECOGNIZE = 5,
    QUOTED_COLUMNS = 60,
    EXACT_DIGITS = 15,
    RECENT_NAME_BYTES = 32 << 20,
};

/* What is valid as collapsed stacks, but probably meant otherwise. */
typedef struct {
    size_t stacks;
    size_t stacks_with_two_counts;
    size_t ambiguous_line;     /* the first with a count such as 1,250; or 0 */
    size_t decimal_comma_line; /* the first with one such as 0,5 or 1.234.567 */

    /* Of the lines above the first that has two frames. */
    bool has_nesting;
    NodeId last_node;
    size_t last_line;
    NodeId title_node;
    size_t title_line; /* or 0 */
} CollapsedDoubts;

typedef struct {
    size_t number;
    Span stack;
    Number count;
    NodeId node;
} CollapsedLine;

static bool ends_in_count(Span stack)
{
    return number_read_span(span_last_word(stack), DECIMAL_UNKNOWN).value >= 0;
}

/* Asked of every line of a flat profile, so the pattern is compiled once. */
static bool looks_like_prose(Span name)
{
    static gsize compiled = 0;
    static GRegex *code = NULL;
    if (g_once_init_enter(&compiled)) {
        code = g_regex_new("^[(\\[<]|^operator |::|\\w[(#]", G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&compiled, 1);
    }
    g_autofree char *text = span_find(name, " ") != NULL ? span_copy(name) : NULL;
    return text != NULL && !g_regex_match(code, text, 0, NULL);
}

/* A title is prose, or stands apart from what follows. */
static void look_for_title(CollapsedDoubts *doubts, const CallTree *tree, const CollapsedLine *line)
{
    doubts->has_nesting = tree->nodes[line->node].depth > 1;
    if (doubts->title_line != 0) {
        return;
    }
    if (doubts->last_line != 0 && line->number > doubts->last_line + 1) {
        doubts->title_node = doubts->last_node;
        doubts->title_line = doubts->last_line;
    } else if (!doubts->has_nesting && looks_like_prose(line->stack)) {
        doubts->title_node = line->node;
        doubts->title_line = line->number;
    }
    doubts->last_node = line->node;
    doubts->last_line = line->number;
}

static void collapsed_doubts_add(CollapsedDoubts *doubts, const CallTree *tree,
                                 const CollapsedLine *line)
{
    if (doubts->stacks_with_two_counts == doubts->stacks++) {
        doubts->stacks_with_two_counts += ends_in_count(line->stack);
    }
    if (line->count.ambiguous && doubts->ambiguous_line == 0) {
        doubts->ambiguous_line = line->number;
    }
    if (line->count.mark == DECIMAL_COMMA && doubts->decimal_comma_line == 0) {
        doubts->decimal_comma_line = line->number;
    }
    if (!doubts->has_nesting) {
        look_for_title(doubts, tree, line);
    }
}

/* After the last line. */
static void collapsed_doubts_warn(const CollapsedDoubts *doubts, const CallTree *tree,
                                  Profile *profile)
{
    if (doubts->stacks > 1 && doubts->stacks_with_two_counts == doubts->stacks) {
        profile_warn(profile,
                     "every line ends in two numbers, and the first was read as part of a name. To "
                     "compare two profiles, give one as the input and the other to --diff");
    }
    if (doubts->title_line != 0 && doubts->has_nesting &&
        tree->nodes[doubts->title_node].first_child == NODE_NONE) {
        profile_warn(
            profile,
            "line %zu was read as a stack and its count; if it is a title, start it with #",
            doubts->title_line);
    }
    if (doubts->ambiguous_line != 0 && doubts->decimal_comma_line != 0) {
        profile_warn(profile,
                     "line %zu writes its count as a locale with decimal commas does, so counts "
                     "like that of line %zu may be a thousand times off; write them with a decimal "
                     "point, and without thousands separators",
                     doubts->decimal_comma_line, doubts->ambiguous_line);
    }
}

/* The child that a node last had. Sorted or not, the next stack through it often goes the same way,
 * and one comparison shows that. */
typedef struct {
    const char *name;
    uint32_t length; /* 0 if there is none */
    NodeId node;
} Guess;

typedef struct {
    Lines lines;
    Profile *profile;
    CallTree *tree;
    GString *buffer;
    Lexicon *recent; /* a name to its function; saves copying it to look it up */
    Guess *guesses;  /* by NodeId */
    uint32_t guess_count;
    CollapsedDoubts doubts;
} Reader;

static Span without_last_semicolons(Span line)
{
    while (line.end > line.start && line.end[-1] == ';') {
        line = span_trim((Span){line.start, line.end - 1});
    }
    return line;
}

static bool parse_count(Span word, Number *count)
{
    uint64_t whole = 0;
    const char *at = word.start;
    for (; at < word.end && at < word.start + EXACT_DIGITS && g_ascii_isdigit(*at); at++) {
        whole = whole * 10 + (uint64_t)(*at - '0');
    }
    if (at == word.end) {
        *count = (Number){.value = (double)whole};
        return at > word.start;
    }
    *count = number_read_span(word, DECIMAL_UNKNOWN);
    return isfinite(count->value) && count->value >= 0;
}

/* Much text passes for this format at first sight, so an early fault may mean that it is none. */
static bool refuse_count(const Reader *reader, Span line, GError **error)
{
    g_autofree char *known = reader->doubts.stacks < LINES_TO_RECOGNIZE ? format_list() : NULL;
    const Span word = span_last_word(line);
    const Span shown = span_length(word) > 0 ? word : line;
    g_autofree char *printable = text_printable(shown.start, (gssize)span_length(shown));
    g_autofree char *quoted = text_shorten(printable, QUOTED_COLUMNS);
    return error_set(
        error, ERROR_INPUT,
        "it ends in '%s', not in a count of 0 or more. Write each stack as "
        "`outer;inner 12` or `outer;inner 0.5`, and start any other line with #%s%s",
        quoted, known != NULL ? ".\nIf these are no collapsed stacks, this is not a profile. " : "",
        known ?: "");
}

/* Whether the semicolon at `at` is that of a Rust array type, `[u8; 32]`, rather than a separator.
 * Java's `[Ljava/lang/String;` opens a bracket too, but no length follows. */
static inline bool is_in_array_type(const char *frame, const char *at, const char *end)
{
    const char *next = at + 1;
    if (next == end || (*next != ' ' && !g_ascii_isdigit(*next))) {
        return false;
    }
    while (next < end && *next != ';' && *next != '[' && *next != ']') {
        next++;
    }
    return next < end && *next == ']' && memchr(frame, '[', (size_t)(at - frame)) != NULL;
}

static const char *frame_end(const char *frame, const char *end)
{
    const char *at = memchr(frame, ';', (size_t)(end - frame));
    while (at != NULL && is_in_array_type(frame, at, end)) {
        at = memchr(at + 1, ';', (size_t)(end - at - 1));
    }
    return at != NULL ? at : end;
}

/* Fills in the guess if the function's symbol is written as it is. */
static FunctionId intern(Reader *reader, Span name, Guess *guess)
{
    FunctionId function = lexicon_find(reader->recent, name);
    if (function == LEXICON_NONE) {
        if (strstr(span_text(name, reader->buffer), COLLAPSED_SEMICOLON) != NULL) {
            g_string_replace(reader->buffer, COLLAPSED_SEMICOLON, ";", 0);
            return profile_intern(reader->profile, reader->buffer->str, NULL);
        }
        if (lexicon_bytes(reader->recent) > RECENT_NAME_BYTES) {
            lexicon_empty(reader->recent);
        }
        function = profile_intern(reader->profile, reader->buffer->str, NULL);
        lexicon_add(reader->recent, name, function);
    }
    *guess = (Guess){reader->profile->functions[function].symbol, span_length(name), NODE_NONE};
    return function;
}

static bool is_right(const Guess *guess, Span stack)
{
    if (guess->length == 0 || guess->length > span_length(stack)) {
        return false;
    }
    const char *end = stack.start + guess->length;
    return (end == stack.end || (*end == ';' && !is_in_array_type(stack.start, end, stack.end))) &&
           memcmp(stack.start, guess->name, guess->length) == 0;
}

static NodeId find_child(Reader *reader, NodeId parent, Span name, GError **error)
{
    Guess guess = {0};
    const uint32_t nodes_before = reader->tree->count;
    const FunctionId function = intern(reader, name, &guess);
    guess.node = call_tree_child(reader->tree, parent, function, error);
    reader->guesses[parent] = guess;
    if (reader->tree->count > reader->guess_count) {
        reader->guesses = g_renew(Guess, reader->guesses, reader->guess_count *= 2);
        huge_pages_advise(reader->guesses);
    }
    if (guess.node == nodes_before) {
        reader->guesses[guess.node] = (Guess){0};
    }
    return guess.node;
}

static NodeId find_stack(Reader *reader, Span stack, GError **error)
{
    NodeId node = NODE_ROOT;
    for (const char *end; !span_is_empty(stack) && node != NODE_NONE;
         stack.start = end + (end < stack.end)) {
        const Guess *guess = &reader->guesses[node];
        if (is_right(guess, stack)) {
            end = stack.start + guess->length;
            node = guess->node;
            continue;
        }
        end = frame_end(stack.start, stack.end);
        const Span name = span_trim((Span){stack.start, end});
        node = span_is_empty(name) ? node : find_child(reader, node, name, error);
    }
    return node != NODE_ROOT ? node : find_child(reader, node, span_of("[unknown]"), error);
}

/* As in "main 20 000". A name may end in a number too, but no count starts with a zero. */
static bool is_split_count(Span stack, Span word)
{
    return span_length(word) == 3 && *word.start == '0' && g_ascii_isdigit(word.start[1]) &&
           !span_is_empty(stack) && g_ascii_isdigit(stack.end[-1]);
}

static bool read_line(void *context, Span line, GError **error)
{
    Reader *reader = context;
    const Lines *lines = &reader->lines;
    const Span word = span_last_word(without_last_semicolons(line));
    Number count;
    if (!parse_count(word, &count)) {
        if (lines->ended || span_length(word) > 0 || reader->doubts.stacks == 0) {
            return refuse_count(reader, line, error);
        }
        profile_warn(reader->profile, "line %zu is cut short, and is left out", lines->number);
        return true;
    }
    const Span stack = span_trim((Span){line.start, word.start});
    if (is_split_count(stack, word)) {
        return error_set(error, ERROR_INPUT,
                         "its count holds a space; write it as 20000 or 20,000");
    }
    const NodeId node = find_stack(reader, stack, error);
    if (node == NODE_NONE) {
        return false;
    }
    reader->tree->nodes[node].self += count.value;
    collapsed_doubts_add(&reader->doubts, reader->tree,
                         &(CollapsedLine){lines->number, stack, count, node});
    return true;
}

static Profile *collapsed_read(InStream *input, const ProfileOptions *options G_GNUC_UNUSED,
                               GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Profile) profile = profile_new(PROFILE_UNIT_SAMPLES);
    Reader reader = {
        .lines = lines_of(input),
        .profile = profile,
        .buffer = arena_string(arena),
        .recent = lexicon_new(arena),
        .guesses = g_new0(Guess, 1),
        .guess_count = 1,
    };
    reader.tree = profile_thread(profile, 0, 0)->tree;
    const bool is_read = lines_read(&reader.lines, profile, read_line, &reader, error);
    g_free(reader.guesses);
    if (!is_read) {
        return NULL;
    }
    collapsed_doubts_warn(&reader.doubts, reader.tree, profile);
    return g_steal_pointer(&profile);
}

/* Lenient, so that a file with a bad line gets an error about that line. */
static bool collapsed_recognize(Span start)
{
    Lines lines = lines_of_start(start);
    int seen = 0;
    for (Span line; seen < LINES_TO_RECOGNIZE && lines_next(&lines, &line); seen++) {
        if (memchr(line.start, '\0', span_length(line)) != NULL) {
            return false;
        }
        Number count;
        if (parse_count(span_last_word(without_last_semicolons(line)), &count) ||
            span_length(line) > PROFILE_MAX_LINE ||
            memchr(line.start, ';', span_length(line) - 1) != NULL) {
            return true;
        }
    }
    return seen == 0;
}

const ProfileFormat collapsed_format = {"collapsed stacks", false, collapsed_recognize,
                                        collapsed_read};
