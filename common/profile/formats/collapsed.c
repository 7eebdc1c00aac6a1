/* Collapsed stacks: `outer;inner;leaf COUNT`. */
#include "base/arena.h"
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
    RECENT_NAME_BITS = 16,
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

/* A frame of the previous line. */
typedef struct {
    uint32_t end; /* the offset of the separator after it */
    NodeId node;
} KnownFrame;

typedef struct {
    const char *symbol;
    uint32_t length;
    FunctionId function;
} RecentName;

typedef struct {
    Lines lines;
    Profile *profile;
    CallTree *tree;
    GString *buffer;
    RecentName *recent; /* by hash; saves copying a name to look it up */

    /* Most files are sorted, so a line shares most of its frames with the one before. */
    Span previous;
    KnownFrame *known;
    uint32_t known_count;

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
static bool is_in_array_type(const char *frame, const char *at, const char *end)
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

static uint64_t hash_name(Span name)
{
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0;
    uint64_t word = 0;
    for (; span_length(name) >= sizeof word; name.start += sizeof word) {
        memcpy(&word, name.start, sizeof word);
        hash = (hash ^ word ^ hash >> 32) * mixer;
    }
    for (word = 0; name.start < name.end; name.start++) {
        word = word << 8 | (unsigned char)*name.start;
    }
    return (hash ^ word ^ hash >> 32) * mixer;
}

static FunctionId intern(Reader *reader, Span name)
{
    RecentName *recent = &reader->recent[hash_name(name) >> (64 - RECENT_NAME_BITS)];
    if (recent->symbol != NULL && recent->length == span_length(name) &&
        memcmp(recent->symbol, name.start, recent->length) == 0) {
        return recent->function;
    }
    if (strstr(span_text(name, reader->buffer), COLLAPSED_SEMICOLON) != NULL) {
        g_string_replace(reader->buffer, COLLAPSED_SEMICOLON, ";", 0);
    }
    const FunctionId function = profile_intern(reader->profile, reader->buffer->str, NULL);
    *recent =
        (RecentName){reader->profile->functions[function].symbol, reader->buffer->len, function};
    return function;
}

static size_t common_length(Span a, Span b)
{
    const size_t limit = MIN(span_length(a), span_length(b));
    size_t length = 0;
    while (length + 8 <= limit && memcmp(a.start + length, b.start + length, 8) == 0) {
        length += 8;
    }
    while (length < limit && a.start[length] == b.start[length]) {
        length++;
    }
    return length;
}

/* Keeps the previous line's frames that `stack` starts with. */
static void keep_shared_frames(Reader *reader, Span stack)
{
    const size_t shared = common_length(stack, reader->previous);
    for (; reader->known_count > 0; reader->known_count--) {
        const size_t end = reader->known[reader->known_count - 1].end;
        if (end < shared && !is_in_array_type(stack.start, stack.start + end, stack.end)) {
            break;
        }
    }
    reader->previous = stack;
}

static NodeId find_stack(Reader *reader, Span stack, GError **error)
{
    keep_shared_frames(reader, stack);
    NodeId node = NODE_ROOT;
    size_t offset = 0;
    if (reader->known_count > 0) {
        node = reader->known[reader->known_count - 1].node;
        offset = reader->known[reader->known_count - 1].end + 1;
    }
    while (offset < span_length(stack)) {
        const char *end = frame_end(stack.start + offset, stack.end);
        const Span name = span_trim((Span){stack.start + offset, end});
        offset = (size_t)(end - stack.start) + 1;
        if (span_length(name) == 0) {
            continue;
        }
        node = call_tree_child(reader->tree, node, intern(reader, name), error);
        if (node == NODE_NONE) {
            return NODE_NONE;
        }
        reader->known[reader->known_count++] = (KnownFrame){offset - 1, node};
    }
    return node != NODE_ROOT
               ? node
               : call_tree_child(reader->tree, node,
                                 profile_intern(reader->profile, "[unknown]", NULL), error);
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
    if (lines->starts_block) {
        reader->previous = span_of("");
    }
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
        .recent = arena_array(arena, RecentName, 1 << RECENT_NAME_BITS),
        .known = arena_array(arena, KnownFrame, PROFILE_MAX_DEPTH),
    };
    reader.tree = profile_thread(profile, 0, 0)->tree;
    if (!lines_read(&reader.lines, profile, read_line, &reader, error)) {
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
