#include "tasks/sanitize/reports.h"

#include "base/text/text.h"
#include "profile/names.h"
#include "workspace/work_folder.h"

#include <string.h>

enum {
    FRAMES_SHOWN = 10, /* of each stack */
    LINES_SHOWN = 50,
    COLUMNS_SHOWN = 240,
};

/* Each gives the kind of report that it begins. */
#define HEADLINE                                                                                   \
    "(?|(?:ERROR|WARNING): (?:Address|Thread|UndefinedBehavior)Sanitizer: "                        \
    "([-\\w]+(?: (?!on\\b|in\\b|0x)[-a-z]+)*)|"                                                    \
    ":\\d+: runtime error: ([a-z]*(?:[- ][a-z]+)*)|^WARNING: (DATA RACE)$|"                        \
    "^fatal error: (checkptr|concurrent map))"

/* What follows the stacks, or the next thing in the log. */
#define ENDING "^(Shadow bytes|SUMMARY: |HINT: |={10})"
#define LOG_LINE "^==(.*==)?\\d+=="

/* Process ids, addresses of code, and the way to the repository's top. */
#define NOISE                                                                                      \
    LOG_LINE "|(?<![^ (])/(?:[^/ ]| (?!/)|/)*?" WORK_TREE_SUFFIX                                   \
             "/|(?<=\\d )0x\\w+ in | \\(BuildId: \\w+\\)| at pc 0x.*| \\(pid=\\d+\\)| "            \
             "\\+0x\\w+$|(?<=\\d) \\(\\S+\\+0x\\w+\\)"

/* ThreadSanitizer cannot see how these order their threads, so it reports races that are none.
 * What sanitize.sh has wrapped of libgomp shows in no stack. */
#define OPAQUE_LIBRARY "\\b(libgomp|libi?omp|libtbb)\\b"

typedef struct {
    Reports *reports;
    GRegex *headline, *ending, *log_line, *frame, *go_frame, *variable, *noise;
    Report report; /* the one being read, if it has a kind */
    GString *text;
    unsigned lines;
    unsigned stacks;      /* begun so far */
    unsigned frames;      /* in the present stack */
    bool is_one_stack;    /* as UBSan's are, which nothing ends */
    bool is_opaque;       /* one of its accesses has an OPAQUE_LIBRARY in its stack */
    const char *previous; /* line */
} Reader;

static GRegex *compile(Arena *arena, const char *pattern)
{
    return arena_keep(arena, g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
                      (GDestroyNotify)g_regex_unref);
}

static bool is_same_place(const Place *a, const Place *b)
{
    return g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->line.file, b->line.file) == 0 &&
           a->line.number == b->line.number;
}

static gboolean is_repeat(const void *first, const void *second)
{
    const Report *a = first;
    const Report *b = second;
    return g_str_equal(a->kind, b->kind) && g_strcmp0(a->variable, b->variable) == 0 &&
           is_same_place(&a->places[0], &b->places[0]) &&
           is_same_place(&a->places[1], &b->places[1]);
}

static bool is_race(const Report *report)
{
    return g_str_has_prefix(report->kind, "data race");
}

static void end_report(Reader *reader)
{
    Reports *reports = reader->reports;
    Report *report = &reader->report;
    if (report->kind == NULL) {
        return;
    }
    if (!reader->is_opaque &&
        !g_ptr_array_find_with_equal_func(reports->list, report, is_repeat, NULL)) {
        report->text = g_strchomp(arena_text(reports->arena, reader->text->str));
        g_ptr_array_add(reports->list,
                        arena_keep(reports->arena, g_memdup2(report, sizeof *report), g_free));
    }
    report->kind = NULL;
}

static void show(Reader *reader, const char *line)
{
    if (reader->lines++ < LINES_SHOWN) {
        g_autofree char *bare = g_regex_replace_literal(reader->noise, line, -1, 0, "", 0, NULL);
        g_autofree char *printable = text_printable(bare, -1);
        g_autofree char *brief = text_shorten(printable, COLUMNS_SHOWN);
        g_string_append_printf(reader->text, "%s\n", brief);
    }
}

static void add_frame(Reader *reader, const char *function, SourceLine line)
{
    reader->stacks += reader->frames++ == 0;
    if (reader->stacks > (is_race(&reader->report) ? 2 : 1)) {
        return;
    }
    Place *place = &reader->report.places[reader->stacks - 1];
    if (place->function == NULL || (place->line.file == NULL && line.file != NULL)) {
        *place = (Place){arena_keep(reader->reports->arena, name_normalize(function), g_free),
                         line.file != NULL ? line : (SourceLine){0}};
    }
}

/* `words` are a function and a path, and either may hold spaces. */
static void read_frame(Reader *reader, char *words, unsigned number)
{
    const Reports *reports = reader->reports;
    SourceLine line = {.number = number};
    char *space = strchr(words, ' ');
    for (; space != NULL && number > 0; space = strchr(space + 1, ' ')) {
        line.file = patch_find_file(reports->patch, reports->version, space + 1);
        if (line.file != NULL) {
            break;
        }
    }
    *(line.file != NULL ? space : strchrnul(words, ' ')) = '\0';
    add_frame(reader, words, line);
}

static unsigned number_in(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits != NULL ? (unsigned)g_ascii_strtoull(digits, NULL, 10) : 0;
}

/* Whether it is a part of a stack. Go gives a function on one line, and its place on the next. */
static bool read_stack_line(Reader *reader, const char *line)
{
    const Reports *reports = reader->reports;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GMatchInfo) go_match = NULL;
    if (g_regex_match(reader->frame, line, 0, &match)) {
        g_autofree char *words = g_match_info_fetch(match, 1);
        read_frame(reader, words, number_in(match, 2));
        return true;
    }
    if (g_regex_match(reader->go_frame, line, 0, &go_match)) {
        g_autofree char *path = g_match_info_fetch(go_match, 1);
        g_autofree char *function = g_strstrip(g_strdup(reader->previous));
        add_frame(reader, function,
                  (SourceLine){patch_find_file(reports->patch, reports->version, path),
                               number_in(go_match, 2)});
        return true;
    }
    return g_str_has_suffix(line, "()");
}

static void read_body(Reader *reader, const char *line)
{
    if (read_stack_line(reader, line)) {
        char *opaque = is_race(&reader->report) && reader->stacks <= 2
                           ? text_find(OPAQUE_LIBRARY, line)
                           : NULL;
        if (opaque != NULL) {
            reader->reports->opaque = arena_keep(reader->reports->arena, opaque, g_free);
            reader->is_opaque = true;
        }
        if (reader->frames <= FRAMES_SHOWN) {
            show(reader, line);
        }
        return;
    }
    if (reader->is_one_stack && (reader->stacks > 0 || reader->lines > FRAMES_SHOWN)) {
        end_report(reader);
        return;
    }
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(reader->variable, line, 0, &match)) {
        reader->report.variable =
            arena_keep(reader->reports->arena, g_match_info_fetch(match, 1), g_free);
    }
    if (*line != '\0' || *reader->previous != '\0') {
        show(reader, line);
    }
    reader->frames = *line == '\0' ? 0 : reader->frames;
}

static void begin_report(Reader *reader, const char *line, const GMatchInfo *match)
{
    g_autofree char *kind = g_match_info_fetch(match, 1);
    end_report(reader);
    const char *name = g_str_equal(kind, "DATA RACE") ? "data race"
                       : *kind                        ? kind
                                                      : "undefined behavior";
    reader->report = (Report){.kind = arena_text(reader->reports->arena, name),
                              .command = reader->report.command};
    reader->lines = reader->stacks = reader->frames = 0;
    reader->is_opaque = false;
    reader->is_one_stack = strstr(line, ": runtime error: ") != NULL;
    reader->reports->has_memory_error |= strstr(line, "AddressSanitizer") != NULL;
    g_string_truncate(reader->text, 0);
    show(reader, line);
}

static void read_line(Reader *reader, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(reader->headline, line, 0, &match)) {
        begin_report(reader, line, match);
    } else if (g_regex_match(reader->log_line, line, 0, NULL)) {
        reader->reports->has_started |= g_str_has_suffix(line, "==AddressSanitizer Init done");
        reader->reports->has_threads |= strstr(line, "==T1: stack ") != NULL;
    } else if (reader->report.kind != NULL && g_regex_match(reader->ending, line, 0, NULL)) {
        end_report(reader);
    } else if (reader->report.kind != NULL) {
        read_body(reader, line);
    }
    reader->previous = line;
}

void reports_read(Reports *reports, UserCommand command, char *text)
{
    g_autoptr(Arena) arena = arena_new();
    Reader reader = {
        .reports = reports,
        .headline = compile(arena, HEADLINE),
        .ending = compile(arena, ENDING),
        .log_line = compile(arena, LOG_LINE),
        .frame = compile(arena, "^ +#\\d+ +(?:0x\\w+ +(?:in )?)?(.+?)(?::(\\d+)(?::\\d+)?)?"
                                "(?: \\(\\S+\\+0x\\w+\\))?(?: \\(BuildId: \\w+\\))?$"),
        .go_frame = compile(arena, "^\\s+(\\S.*\\.(?:go|s)):(\\d+)(?: \\+0x.*)?$"),
        .variable = compile(arena, "^ +Location is global '([^<].*?)(?:\\.\\d+)?' of size"),
        .noise = compile(arena, NOISE),
        .report = {.command = command},
        .text = arena_string(arena),
        .previous = "",
    };
    while (text != NULL) {
        read_line(&reader, strsep(&text, "\n"));
    }
    end_report(&reader);
}
