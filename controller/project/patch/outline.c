#include "project/patch/outline.h"

#include "base/text/span.h"

enum {
    /* What comes before a brace is looked at only up to this length. */
    LONGEST_HEAD = 4096,
    LONGEST_ESCAPE = 12,
};

typedef struct {
    Span rest;
    unsigned line;
    GString *head; /* the code since the last statement, outside functions */
    unsigned head_line;
    unsigned depth; /* of braces within the current function; 0 outside */
    GRegex *keyword_function, *scope, *call;
    GArray *functions;
} Scanner;

static void advance(Scanner *scanner, size_t count)
{
    for (; count > 0 && !span_is_empty(scanner->rest); count--) {
        scanner->line += *scanner->rest.start++ == '\n';
    }
}

static void skip_past(Scanner *scanner, const char *closer, bool escapes)
{
    while (!span_is_empty(scanner->rest) && !span_starts_with(scanner->rest, closer)) {
        advance(scanner, escapes && *scanner->rest.start == '\\' ? 2 : 1);
    }
    advance(scanner, strlen(closer));
}

/* A quote also starts a Rust lifetime, and separates digits in C++. */
static size_t character_literal_length(const Scanner *scanner)
{
    const char *text = scanner->rest.start;
    const size_t room = span_length(scanner->rest);
    if (room > 3 && text[1] == '\\') {
        const char *closer = memchr(text + 3, '\'', MIN(room - 3, LONGEST_ESCAPE));
        return closer != NULL ? (size_t)(closer - text) + 1 : 1;
    }
    return room >= 3 && text[2] == '\'' ? 3 : 1;
}

/* Skips a comment, literal, attribute or preprocessor line, if one starts here. */
static bool skip_noncode(Scanner *scanner)
{
    static const struct {
        const char *opener, *closer;
        bool escapes;
    } spans[] = {{"//", "\n", false},    {"/*", "*/", false}, {"r#\"", "\"#", false},
                 {"R\"(", ")\"", false}, {"\"", "\"", true},  {"#[", "]", false},
                 {"#", "\n", true}};
    if (*scanner->rest.start == '\'') {
        advance(scanner, character_literal_length(scanner));
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        if (*scanner->rest.start == *spans[i].opener &&
            span_starts_with(scanner->rest, spans[i].opener)) {
            advance(scanner, strlen(spans[i].opener));
            skip_past(scanner, spans[i].closer, spans[i].escapes);
            return true;
        }
    }
    return false;
}

static char *first_group(const GRegex *regex, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Of the names before parentheses, attributes and macros come first or last, and a constructor's
 * initializers follow a colon. So take the first that is neither reserved nor all capitals. */
static char *declared_name(const Scanner *scanner)
{
    char *name = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(scanner->call, scanner->head->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(name);
        name = g_match_info_fetch(match, 1);
        if (!g_regex_match_simple("^(__\\w+__|__declspec|decltype|alignas|[A-Z_0-9]+)$", name,
                                  G_REGEX_RAW, 0)) {
            break;
        }
    }
    return name;
}

static void open_brace(Scanner *scanner)
{
    char *name = first_group(scanner->keyword_function, scanner->head->str);
    if (name == NULL && !g_regex_match(scanner->scope, scanner->head->str, 0, NULL)) {
        name = declared_name(scanner);
    }
    if (name != NULL) {
        const OutlineFunction function = {name, scanner->head_line, G_MAXUINT};
        g_array_append_val(scanner->functions, function);
        scanner->depth = 1;
    }
}

static void take_code(Scanner *scanner, char character)
{
    if (scanner->depth > 0) {
        scanner->depth += (character == '{') - (character == '}');
        if (scanner->depth == 0) {
            g_array_index(scanner->functions, OutlineFunction, scanner->functions->len - 1)
                .last_line = scanner->line;
        }
        return;
    }
    /* Rust has semicolons within brackets: [u8; 32]. */
    const char *bracket = strrchr(scanner->head->str, '[');
    const bool in_brackets = character == ';' && bracket != NULL && strchr(bracket, ']') == NULL;
    if (character == '{' || character == '}' || (character == ';' && !in_brackets)) {
        if (character == '{') {
            open_brace(scanner);
        }
        g_string_truncate(scanner->head, 0);
    } else if (scanner->head->len < LONGEST_HEAD && character != '\0' &&
               (scanner->head->len > 0 || !g_ascii_isspace(character))) {
        scanner->head_line = scanner->head->len == 0 ? scanner->line : scanner->head_line;
        g_string_append_c(scanner->head, character);
    }
}

static void function_clear(void *function)
{
    g_free(((OutlineFunction *)function)->name);
}

GArray *outline_functions(const char *source, size_t length)
{
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(GRegex) keyword_function =
        g_regex_new("\\b(?:fn|func)\\s+(?:\\([^()]*\\)\\s*)?(\\w+)\\s*[(<[]", G_REGEX_RAW, 0, NULL);
    /* Braces that hold functions or data: no parameter list ends before them. */
    g_autoptr(GRegex) scope =
        g_regex_new("[=,]\\s*$|^(?:pub(?:\\([^()]*\\))?\\s+|unsafe\\s+)*(?:impl|mod|trait)\\b|"
                    "\\b(?:class|struct|union|enum|namespace)\\b(?:[^()]|\\(\\(.*?\\)\\))*$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) call = g_regex_new(
        "((?:\\w+::)*(?:operator\\s*(?:\\(\\)|[^\\w\\s(]+)|~?\\w+))\\s*(\\((?:[^()]++|(?2))*+\\))",
        G_REGEX_RAW, 0, NULL);
    Scanner scanner = {.rest = {source, source + length},
                       .line = 1,
                       .head = head,
                       .keyword_function = keyword_function,
                       .scope = scope,
                       .call = call,
                       .functions = g_array_new(FALSE, FALSE, sizeof(OutlineFunction))};
    g_array_set_clear_func(scanner.functions, function_clear);
    while (!span_is_empty(scanner.rest)) {
        if (!skip_noncode(&scanner)) {
            take_code(&scanner, *scanner.rest.start);
            advance(&scanner, 1);
        }
    }
    return scanner.functions;
}
