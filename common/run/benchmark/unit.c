#include "run/benchmark/unit.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <math.h>

#define WORD "(?:[A-Za-z]|µ|μ)+"
#define PER "(?: ?/ ?|[ _-]+(?i:per)[ _-]+)"
#define TIME_LABEL "(?i:(?:run)?time|latency|elapsed|duration|took)"
/* The groups: a multiple that stands apart, what is measured, and per what. */
#define UNIT                                                                                       \
    "(?:([kKMG]|thousand|million|billion) +(?=" WORD "))?(" WORD ")?"                              \
    "(?:" PER "(" WORD "))?(?![A-Za-z0-9_])"
#define CLOCK_PART "[0-9]+(?:\\.[0-9]+)? ?(?:h|min|ms|m|sec|s)(?![A-Za-z])"

static const char PREFIXES[] = "KMGTP";

/* What may follow a prefix. In any other word, such as Keys, the first letter is just a letter. */
static const char COUNTED[] = "(?i)^(?:(?:op|req|request|it|iter|item|elem|element|msg|event|row|"
                              "rec|tx|txn|pixel|px|flop|hash|key|line|sample|cycle|call)s?|H|)$";

typedef struct {
    const char *base;
    double scale;
} Amount;

static double prefix_scale(char prefix, double step)
{
    const char *found = prefix != '\0' ? strchr(PREFIXES, prefix == 'k' ? 'K' : prefix) : NULL;
    return found != NULL ? pow(step, (double)(found - PREFIXES + 1)) : 0;
}

/* 0 if the word is no time. A lone capital is a prefix or a size, and d is too common. */
static double time_scale(const char *word)
{
    if (text_matches("^(?:ps|picoseconds?)$", word)) {
        return 1e-3;
    }
    return text_matches("^[A-Zd]$", word) ? 0 : time_unit_ns(span_of(word));
}

/* 0 if the word is no size. */
static double size_scale(const char *word)
{
    if (!text_matches(
            "^(?i:(?:[kmgtp]i?|kilo|mega|giga)?(?:bytes?|bits?)|[kmgtp]i?b|[kmgt]i|(?-i:B))$",
            word)) {
        return 0;
    }
    const double step = text_matches("^.[iI](?![tl]|ga)", word) ? 1024 : 1000;
    const bool is_bits = text_matches("(?i:bits?)$|^[KMGT]i?b$", word);
    return (prefix_scale(g_ascii_toupper(*word), step) ?: 1) / (is_bits ? 8 : 1);
}

static Amount read_amount(const char *word)
{
    if (time_scale(word) > 0) {
        return (Amount){"ns", time_scale(word)};
    }
    if (size_scale(word) > 0) {
        return (Amount){"bytes", size_scale(word)};
    }
    const double multiple = prefix_scale(*word, 1000);
    if (multiple > 0 && text_matches(COUNTED, word + 1)) {
        return (Amount){word + 1, multiple};
    }
    return (Amount){word, 1};
}

static double multiple_scale(const char *word)
{
    static const char words[] = "tmb"; /* thousand, million, billion */
    return strlen(word) <= 1 ? prefix_scale(*word, 1000) ?: 1
                             : pow(1000, (double)(strchr(words, *word) - words + 1));
}

/* For a rate in one word, such as tps, MFLOPS or Gbps: the word without its "per second". */
static char *spell_out(const char *word)
{
    return text_find("^([kKMGT][bB]|[kKMGT]?(?i:[tqrfp]|io|flo)|[kKMG]?(?=Hz))(?:(?i:ps)|Hz)$",
                     word);
}

static Unit make_unit(const char *multiple, const char *what, const char *per)
{
    if (text_matches("^" TIME_LABEL "$", what) && time_scale(per) > 0) {
        what = per; /* "time/ms" is a time in ms */
        per = "";
    }
    g_autofree char *short_for = *per == '\0' ? spell_out(what) : NULL;
    Amount amount = read_amount(short_for ?: what);
    if (short_for != NULL && !g_str_equal(amount.base, "bytes")) {
        const bool has_prefix = !text_matches("^(?i:[tp]ps)$", what);
        amount = (Amount){"", (has_prefix ? prefix_scale(*what, 1000) : 0) ?: 1};
    }
    const Amount each = read_amount(short_for != NULL ? "s" : per);
    Unit unit = {.scale = multiple_scale(multiple) * amount.scale / each.scale,
                 .better = BETTER_LOWER};
    const bool is_counted = !g_str_equal(amount.base, "ns") && !g_str_equal(amount.base, "bytes");
    const char *base = *amount.base != '\0' ? amount.base : "1";
    if (g_str_equal(each.base, "ns")) {
        g_snprintf(unit.base, sizeof unit.base, "%s/s", base);
        unit.scale *= NS_PER_SECOND;
        unit.better = BETTER_HIGHER;
    } else if (*per != '\0' && !text_matches("^(?i:cycle|clock|tick)s?$", per) &&
               (!is_counted || text_matches("^(?:op|it|iter\\w*|call)$", per) ||
                text_matches("^(?i:cycles|allocs)$", base))) {
        g_snprintf(unit.base, sizeof unit.base, "%s/%s", base, each.base);
    } else if (*per == '\0' && (!is_counted || text_matches("^(?i:cycles)$", base))) {
        g_strlcpy(unit.base, base, sizeof unit.base);
    } else {
        return (Unit){.scale = unit.scale};
    }
    return unit;
}

Unit unit_read(const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^(?:[ \\t]|\u00a0|\u202f)*\\K" UNIT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, G_REGEX_MATCH_NOTEMPTY, &match)) {
        return (Unit){0};
    }
    char *words[4];
    g_auto(GStrv) found = g_match_info_fetch_all(match);
    for (unsigned i = 0; i < G_N_ELEMENTS(words); i++) {
        words[i] = i < g_strv_length(found) ? found[i] : "";
    }
    Unit unit = make_unit(words[1], words[2], words[3]);
    const Span name = span_shorten(span_of(words[0]), UNIT_SIZE - 1);
    memcpy(unit.name, name.start, span_length(name));
    return unit;
}

/* Whether the time that ends a label is what a count is over: "(per sec): ", "ops_sec=". */
static bool ends_in_period(const char *label)
{
    return text_matches("(?i)(?:(?:(?<![a-z])(?:per|each|every|last)[ _.-]+|[^a-z ] ?/ )[a-z]+|"
                        "(?<![a-z])(?:ops|reqs?|requests|txn?s?|msgs?|items|rows|events|bytes|"
                        "[kmg]i?b)[_.-](?:s|sec))\\W*$",
                        label);
}

/* "elapsedMs" becomes "elapsed_Ms". */
static char *split_camel_case(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "(?<=[a-z]Per)(?=[A-Z])|(?<=[a-z]{2})(?=Per[A-Z]|(?:[MUN]s|Millis|Micros|Nanos|Secs?|"
        "Seconds|Time|Latency|Duration)(?![A-Za-z]))",
        G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, "_", 0, NULL) ?: g_strdup(text);
}

/* As in "Requests/sec: ", "time (ms) = ", "\"elapsed_ms\": " and "latency: ". */
static Unit read_label(const char *text)
{
    g_autofree char *before = split_camel_case(text);
    g_autofree char *label =
        text_find("(?<![A-Za-z0-9/])(?<![0-9] )(" WORD "(?:" PER WORD ")?)"
                  "(?:[\\])\"']* *[:=]|[\\])]|(?<=_ns|_us|_ms|/s|/op|/sec))[ \\t]*$",
                  before);
    const Unit unit = unit_read(label ?: "");
    /* "tps_min: 5" and "b = 5" name no unit. */
    const bool is_name = text_matches("^(?i:min|.)$", unit.name) &&
                         !text_matches("(?:[_(\\[][sB]|" TIME_LABEL " ?[_(\\[]min)\\W*$", before);
    if (*unit.base != '\0' && !is_name &&
        !(g_str_equal(unit.base, "ns") && ends_in_period(before))) {
        return unit;
    }
    const bool is_cost = text_matches("(?i)(?<!per[ _]|unit[ _])(?<![a-z])(?:p\\d\\d|" TIME_LABEL
                                      "(?:[ _]taken|" PER WORD ")?)[\"']? *[:=]?[ \\t]*$",
                                      before);
    return (Unit){.better = is_cost ? BETTER_LOWER : BETTER_HIGHER};
}

/* Whether the word after a number is the label of the next one, as in "rate: 12 seconds: 3". */
static bool labels_next(const char *before, const char *after)
{
    return text_matches("^\\s+[^\\s\\d,;]+ ?=|^\\s+min\\b[ :/]*(?:\\d|max|avg)", after) ||
           (text_matches("[:=]\\s*$", before) && text_matches("^\\s+[^\\s\\d,;]+: *\\d", after));
}

/* The nanoseconds in the parts that follow one another in falling units, on one side of a part. */
static double neighboring_parts(const char *text, double own_scale, bool are_larger)
{
    g_auto(GStrv) parts = text_find_all(CLOCK_PART, span_of(text ?: ""));
    double sum = 0;
    for (char **part = parts; *part != NULL; part++) {
        char *word = NULL;
        const double count = g_ascii_strtod(*part, &word);
        const double scale = unit_read(word).scale;
        /* Below a minute, times side by side are columns of a table. */
        if (scale == own_scale || (scale > own_scale) != are_larger ||
            fmax(scale, own_scale) < 60.0 * NS_PER_SECOND) {
            return 0;
        }
        sum += count * scale;
    }
    return sum;
}

static double other_parts_ns(const char *before, const char *after, double own_scale)
{
    g_autofree char *larger = text_find("(?<![\\w.])((?:" CLOCK_PART " ?)+)$", before);
    g_autofree char *smaller = text_find("^ ?[a-z]+((?: ?" CLOCK_PART ")+)", after);
    return neighboring_parts(larger, own_scale, true) +
           neighboring_parts(smaller, own_scale, false);
}

Unit unit_beside(const char *before, const char *after, double *value)
{
    /* In 1m30s, the unit ends at a digit. */
    g_autofree char *part = text_find("^( ?(?:h|min|m)) ?" CLOCK_PART, after);
    const Unit unit = part != NULL                 ? unit_read(part)
                      : labels_next(before, after) ? (Unit){0}
                                                   : unit_read(after);
    if (g_str_equal(unit.base, "ns")) {
        *value += other_parts_ns(before, after, unit.scale) / unit.scale;
    }
    Unit label = read_label(before);
    const Unit *given = *unit.base != '\0' ? &unit : &label;
    if (g_str_equal(given->base, "bytes") &&
        (g_str_has_suffix(label.base, "/s") ||
         text_matches("(?i)(?<![a-z])(?:throughput|bandwidth|speed)(?:[ _(\\[]+[kmgt]?i?b)?\\W*$",
                      before))) {
        /* The label makes it a rate: "Transfer/sec: 1.2MB". */
        g_autofree char *rate = g_strconcat(given->name, "/s", NULL);
        return unit_read(rate);
    }
    if (*unit.base == '\0') {
        /* What we do not know may still be a multiple: "Requests/sec: 1.2 k". */
        *value *= unit.scale ?: 1;
        if (*label.base == '\0' && unit.scale <= 1) {
            g_strlcpy(label.name, unit.name, sizeof label.name);
        }
        return label;
    }
    return g_str_has_suffix(label.base, "/s") && unit.better != BETTER_HIGHER ? label : unit;
}

Unit unit_fitting(const char *base, double value)
{
    static const char *const times[] = {"ns", "us", "ms", "s"};
    static const char *const sizes[] = {"B", "kB", "MB", "GB"};
    const char *rest = base + strcspn(base, "/");
    const size_t step = (size_t)CLAMP(floor(log10(fmax(value, 1)) / 3), 0, 3);
    const bool is_time = unit_is_time(base);
    if (!is_time && !g_str_has_prefix(base, "bytes")) {
        return (Unit){0};
    }
    g_autofree char *name = g_strconcat((is_time ? times : sizes)[step], rest, NULL);
    return unit_read(name);
}

bool units_agree(const Unit *a, const Unit *b)
{
    /* A bare throughput has always been per second. */
    const char *first = *a->base != '\0' ? a->base : "1/s";
    const char *second = *b->base != '\0' ? b->base : "1/s";
    if (g_ascii_strcasecmp(first, second) != 0 || a->better != b->better) {
        return false;
    }
    if (*a->base != '\0' || *b->base != '\0' || g_str_equal(a->name, b->name)) {
        return true;
    }
    /* Words that we do not know may be anything, unless they differ as prefixes do. */
    const char *stem_a = a->name + (prefix_scale(*a->name, 1000) > 0 || *a->name == 'm');
    const char *stem_b = b->name + (prefix_scale(*b->name, 1000) > 0 || *b->name == 'm');
    return *a->name == '\0' || *b->name == '\0' ||
           !(g_str_equal(stem_a, stem_b) || g_str_equal(stem_a, b->name) ||
             g_str_equal(a->name, stem_b));
}

bool unit_is_time(const char *base)
{
    return g_str_equal(base, "ns") || g_str_has_prefix(base, "ns/");
}

bool unit_tells_speed(const char *base)
{
    return unit_is_time(base) || g_str_has_suffix(base, "/s");
}
