#include "profile/formats/uftrace/payloads.h"

#include "base/text/text.h"
#include "profile/names.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#define MAX_FIELD_SIZE 65536

/* "pattern@spec,spec". */
typedef struct {
    char *pattern, *specs;
    GRegex *regex;
    bool is_exact;
} Rule;

/* Arrays of Rule: [0] for arguments, [1] for return values. */
struct PayloadRules {
    GArray *given[2], *built_in[2];
};

typedef struct {
    char place[16]; /* "arg1", "%rdi": a later spec for the same place replaces this one */
    uint32_t size;
    bool is_exact;
} Field;

/* As uftrace demangles: without parameters or template arguments. */
static char *simple_name(const char *symbol)
{
    g_autofree char *name = name_demangle(symbol);
    return g_str_equal(name, symbol) ? g_steal_pointer(&name) : name_path(name);
}

static GArray *parse_rules(const Recording *recording, const char *item)
{
    Arena *arena = recording->arena;
    const bool uses_globs = g_str_equal(recording_item(recording, "pattern_type"), "glob");
    GArray *rules = arena_vector(arena, sizeof(Rule));
    g_auto(GStrv) entries = g_strsplit(recording_item(recording, item), ";", -1);
    for (GStrv entry = entries; *entry != NULL; entry++) {
        char *specs = *entry;
        Rule rule = {.pattern = arena_keep(arena, simple_name(strsep(&specs, "@")), g_free)};
        rule.specs = arena_text(arena, specs ?: "");
        rule.is_exact = strpbrk(rule.pattern, ".?*+-^$|()[]{}") == NULL ||
                        g_str_has_prefix(rule.pattern, "operator ");
        if (!rule.is_exact && !uses_globs) {
            rule.regex = arena_keep(arena, g_regex_new(rule.pattern, G_REGEX_RAW, 0, NULL),
                                    (GDestroyNotify)g_regex_unref);
            rule.is_exact = rule.regex == NULL;
        }
        g_array_append_val(rules, rule);
    }
    return rules;
}

PayloadRules *payload_rules_new(const Recording *recording)
{
    return arena_value(recording->arena, PayloadRules,
                       {{parse_rules(recording, "argspec"), parse_rules(recording, "retspec")},
                        {parse_rules(recording, "argauto"), parse_rules(recording, "retauto")}});
}

/* `format` is what follows the '/' of a spec. */
static uint32_t format_size(const char *format)
{
    if (format[0] == 's' || format[0] == 'S') {
        return PAYLOAD_STRING;
    }
    const char *digits = format + (g_ascii_isalpha(format[0]) ? 1 : 0);
    if (!g_ascii_isdigit(digits[0])) {
        return format[0] == 'c' ? 1 : 8;
    }
    uint64_t number = g_ascii_strtoull(digits, NULL, 10);
    number = MIN(number, MAX_FIELD_SIZE);
    return format[0] == 't' ? number : number / 8;
}

static void add_field(GArray *fields, const char *spec, bool is_exact)
{
    const char *format = strchr(spec, '/');
    const char *location = strchr(spec, '%');
    Field field = {.size = format_size(format != NULL ? format + 1 : ""), .is_exact = is_exact};
    g_strlcpy(field.place, location != NULL ? location : spec, sizeof field.place);
    field.place[strcspn(field.place, "/")] = '\0';
    for (unsigned i = 0; i < fields->len; i++) {
        Field *earlier = &g_array_index(fields, Field, i);
        if (g_ascii_strcasecmp(earlier->place, field.place) == 0) {
            *earlier = is_exact || !earlier->is_exact ? field : *earlier;
            return;
        }
    }
    g_array_append_val(fields, field);
}

static bool is_spec(const char *word)
{
    return text_matches_glob("arg?*", word) || text_matches_glob("fparg?*", word) ||
           g_str_has_prefix(word, "retval");
}

/* A word that is no spec limits the rule to the modules whose names start with it. */
static void add_fields(GArray *fields, const char *specs, bool is_exact, const Module *module,
                       bool is_return)
{
    g_auto(GStrv) words = g_strsplit(specs != NULL ? specs : "", ",", -1);
    g_autofree char *module_name = g_path_get_basename(module->path);
    for (GStrv word = words; *word != NULL; word++) {
        if (!is_spec(*word) && g_ascii_strcasecmp(*word, "plt") != 0 &&
            !g_str_has_prefix(module_name, *word)) {
            return;
        }
    }
    for (GStrv word = words; *word != NULL; word++) {
        if (is_spec(*word) && g_str_has_prefix(*word, "retval") == is_return) {
            add_field(fields, *word, is_exact);
        }
    }
}

static bool rule_fits(const Rule *rule, const char *name)
{
    if (rule->is_exact) {
        return g_str_equal(rule->pattern, name);
    }
    return rule->regex != NULL ? g_regex_match(rule->regex, name, 0, NULL)
                               : fnmatch(rule->pattern, name, 0) == 0;
}

/* A function's specs from its debug information, or else from uftrace's list; NULL for none. */
static const char *automatic_specs(const PayloadRules *rules, const Symbol *symbol,
                                   const char *name, bool is_return)
{
    const char *specs = is_return ? symbol->return_specs : symbol->argument_specs;
    for (unsigned i = 0; specs == NULL && i < rules->built_in[is_return]->len; i++) {
        const Rule *rule = &g_array_index(rules->built_in[is_return], Rule, i);
        specs = rule_fits(rule, name) ? rule->specs : NULL;
    }
    return specs;
}

GArray *payload_rules_fields(const PayloadRules *rules, Resolved function, bool is_return)
{
    GArray *sizes = g_array_new(false, false, sizeof(uint32_t));
    if (function.symbol == NULL) {
        return sizes;
    }
    g_autofree char *name = simple_name(function.symbol->name);
    const char *automatic = automatic_specs(rules, function.symbol, name, is_return);
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(Field));
    for (unsigned i = 0; i < rules->given[is_return]->len; i++) {
        const Rule *rule = &g_array_index(rules->given[is_return], Rule, i);
        if (rule_fits(rule, name)) {
            add_fields(fields, rule->specs[0] != '\0' ? rule->specs : automatic, rule->is_exact,
                       function.module, is_return);
        }
    }
    if (fields->len == 0) {
        add_fields(fields, automatic, true, function.module, is_return);
    }
    for (unsigned i = 0; i < fields->len; i++) {
        g_array_append_val(sizes, g_array_index(fields, Field, i).size);
    }
    return sizes;
}

size_t payload_size(const GArray *fields, const uint8_t *data, size_t length)
{
    size_t size = 0;
    for (unsigned i = 0; i < fields->len; i++) {
        size_t field = g_array_index(fields, uint32_t, i);
        if (field == PAYLOAD_STRING) {
            field = 2 + (size + 2 <= length ? data[size] | data[size + 1] << 8 : 0);
        }
        size += roundup(field, 4);
    }
    return roundup(size, 8);
}
