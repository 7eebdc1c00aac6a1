#include "tuning/set.h"

#include "base/command/choice.h"
#include "base/files.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <string.h>
#include <yaml.h>

enum {
    LARGEST_FILE = 10 * 1000, /* libyaml's time grows with the square of the nesting */
    LONGEST_CPU = 511,
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

void tuning_set_clear(TuningSet *set)
{
    g_clear_pointer(&set->entries, g_strfreev);
    g_clear_pointer(&set->variables, g_strfreev);
}

const char *tuning_set_value(const TuningSet *set, const Tuning *tuning)
{
    return g_environ_getenv(set->entries, tuning->name);
}

const Tuning *tuning_set_find(const TuningSet *set, TuningKind kind)
{
    for (const Tuning *member = tunings; member->name != NULL; member++) {
        if (tuning_set_value(set, member) != NULL && member->kind == kind) {
            return member;
        }
    }
    return NULL;
}

const Tuning *tuning_set_rival(const TuningSet *set, const Tuning *tuning)
{
    for (const Tuning *member = tunings; member->name != NULL; member++) {
        if (tuning_set_value(set, member) != NULL && tuning_displaces(member, tuning)) {
            return member;
        }
    }
    return NULL;
}

bool tuning_set_put(TuningSet *set, const Tuning *tuning, const char *value, bool may_displace)
{
    for (const Tuning *member = tunings; member->name != NULL; member++) {
        if (tuning_set_value(set, member) != NULL && tuning_displaces(tuning, member)) {
            if (!may_displace) {
                return false;
            }
            set->entries = g_environ_unsetenv(set->entries, member->name);
        }
    }
    set->entries = g_environ_setenv(set->entries, tuning->name, value, true);
    return tuning_set_rival(set, tuning) == NULL;
}

bool tuning_set_put_variable(TuningSet *set, const char *name, const char *value, GError **error)
{
    g_autofree char *shown = text_one_line(name);
    if (!text_matches("^[A-Za-z_][A-Za-z0-9_]*\\z", name)) {
        return error_set(error, ERROR_INPUT, "`%s` is not the name of a variable", shown);
    }
    if (text_matches("^(PERFCTL_.*|TMPDIR|LD_LIBRARY_PATH)$", name)) {
        return error_set(error, ERROR_INPUT, "perfctl sets `%s` itself", name);
    }
    if (!g_utf8_validate(value, -1, NULL)) {
        return error_set(error, ERROR_INPUT, "the value of `%s` is not UTF-8 text", name);
    }
    set->variables = g_environ_setenv(set->variables, name, value, true);
    return true;
}

GStrv tuning_set_variables(const TuningSet *set, char *const *env)
{
    GStrv variables = g_strdupv(set->variables);
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        const char *value = tuning_set_value(set, tuning);
        if (value == NULL || tuning->kind != TUNING_RUNTIME) {
            continue;
        }
        const char *others = g_environ_getenv(variables, tuning->variable)
                                 ?: g_environ_getenv((char **)env, tuning->variable);
        g_autofree char *all =
            g_strjoin(" ", tuning_words(tuning, value), tuning->joins ? others : NULL, NULL);
        variables = g_environ_setenv(variables, tuning->variable, all, tuning->joins);
    }
    return variables;
}

bool tuning_set_builds_alike(const TuningSet *a, const TuningSet *b)
{
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        if (tuning_changes_build(tuning) &&
            g_strcmp0(tuning_set_value(a, tuning), tuning_set_value(b, tuning)) != 0) {
            return false;
        }
    }
    return true;
}

static const char *scalar_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static bool refuse_name(const char *name, GError **error)
{
    g_autofree char *shown = text_one_line(name);
    g_autofree char *known = g_strjoinv(", ", (char **)tuning_names());
    return error_set(error, ERROR_INPUT, "`%s` is not a tuning; there are: %s%s", shown, known,
                     choice_hint(name, tuning_names()).text);
}

static bool refuse_options(const Tuning *tuning, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    bool has_one_knob = true;
    for (const TuningOption *option = tuning->options; option->value != NULL; option++) {
        g_string_append_printf(known, "%s%s%s", known->len > 0 ? ", " : "", option->value,
                               option->knob == NULL ? ":FILE.c" : "");
        has_one_knob &= g_strcmp0(option->knob, tuning->options->knob) == 0;
    }
    return error_set(error, ERROR_INPUT, "`%s` must be %s: %s", tuning->name,
                     has_one_knob ? "one of" : "some of these, each once, joined by +", known->str);
}

static bool has_valid_options(const Tuning *tuning, const char *value)
{
    g_auto(GStrv) parts = g_strsplit(value, "+", -1);
    g_autoptr(GHashTable) knobs = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **part = parts; *part != NULL; part++) {
        const TuningOption *option = tuning_find_option(tuning, *part);
        if (option == NULL ||
            !g_hash_table_add(knobs, (char *)option->knob ?: strchr(*part, TUNING_FILE_IN_VALUE))) {
            return false;
        }
    }
    return *parts != NULL;
}

bool tuning_check_value(const Tuning *tuning, const char *value, GError **error)
{
    const bool is_on = g_str_equal(value, TUNING_ON);
    if (tuning->options != NULL) {
        return has_valid_options(tuning, value) || refuse_options(tuning, error);
    }
    if (tuning->kind == TUNING_CPU) {
        return (!is_on && text_matches("^\\w[\\w.-]*(\\+\\w[\\w.-]*)*\\z", value) &&
                strlen(value) <= LONGEST_CPU) ||
               error_set(error, ERROR_INPUT, "`%s` must name a CPU, as in x86-64-v3+aes",
                         tuning->name);
    }
    return is_on || error_set(error, ERROR_INPUT, "`%s` must be true or false", tuning->name);
}

static bool read_entry(const char *name, const char *value, TuningSet *set, GError **error)
{
    const Tuning *tuning = tuning_find(name);
    if (tuning == NULL) {
        return refuse_name(name, error);
    }
    if (g_regex_match_simple("^(false|no|off)$", value, G_REGEX_CASELESS, 0)) {
        return true;
    }
    const bool is_on = g_regex_match_simple("^(true|yes|on)$", value, G_REGEX_CASELESS, 0);
    if (!tuning_check_value(tuning, is_on ? TUNING_ON : value, error)) {
        return false;
    }
    return tuning_set_put(set, tuning, is_on ? TUNING_ON : value, false) ||
           error_set(error, ERROR_INPUT,
                     "`%s` does not go with an earlier line, since a program has only one malloc; "
                     "remove one of them",
                     name);
}

static bool check_is_new(yaml_document_t *document, const yaml_node_t *map,
                         const yaml_node_pair_t *pair, GError **error)
{
    const char *name = scalar_text(yaml_document_get_node(document, pair->key));
    for (const yaml_node_pair_t *earlier = map->data.mapping.pairs.start; earlier < pair;
         earlier++) {
        const yaml_node_t *key = yaml_document_get_node(document, earlier->key);
        if (g_str_equal(scalar_text(key), name)) {
            return error_set(error, ERROR_INPUT,
                             "`%s` is already set on line %zu; keep one of the two", name,
                             key->start_mark.line + 1);
        }
    }
    return true;
}

static bool read_variables(yaml_document_t *document, const yaml_node_t *map, TuningSet *set,
                           GError **error)
{
    static const char *const example = "`env` must hold names and values, as in {BATCH: 64}";
    if (map->type != YAML_MAPPING_NODE) {
        return (map->type == YAML_SCALAR_NODE && map->data.scalar.length == 0) ||
               error_set(error, ERROR_INPUT, "%s", example);
    }
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        const char *name = scalar_text(yaml_document_get_node(document, pair->key));
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);
        if (value->type != YAML_SCALAR_NODE) {
            return error_set(error, ERROR_INPUT, "%s", example);
        }
        if (!check_is_new(document, map, pair, error) ||
            !tuning_set_put_variable(set, name, scalar_text(value), error)) {
            return false;
        }
    }
    return true;
}

static bool read_document(yaml_document_t *document, TuningSet *set, GError **error)
{
    const yaml_node_t *top = yaml_document_get_root_node(document);
    if (top == NULL || (top->type == YAML_SCALAR_NODE && top->data.scalar.length == 0)) {
        return true;
    }
    if (top->type != YAML_MAPPING_NODE) {
        return error_set(error, ERROR_INPUT, TUNING_FILE ":%zu: expected lines such as `lto: true`",
                         top->start_mark.line + 1);
    }
    for (const yaml_node_pair_t *pair = top->data.mapping.pairs.start;
         pair < top->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);
        if (!check_is_new(document, top, pair, error) ||
            !(g_str_equal(scalar_text(key), "env")
                  ? read_variables(document, value, set, error)
                  : read_entry(scalar_text(key), scalar_text(value), set, error))) {
            return error_prefix(error, TUNING_FILE ":%zu: ", key->start_mark.line + 1);
        }
    }
    return true;
}

bool tuning_set_parse(GBytes *content, TuningSet *set, GError **error)
{
    if (g_bytes_get_size(content) > LARGEST_FILE) {
        return error_set(error, ERROR_INPUT, TUNING_FILE " is larger than the limit of %s",
                         units_bytes(LARGEST_FILE).text);
    }
    const char *data = g_bytes_get_data(content, NULL) ?: "";
    const Span bytes = {data, data + g_bytes_get_size(content)};
    g_auto(yaml_parser_t) parser;
    g_auto(yaml_document_t) document = {0};
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)data, span_length(bytes));
    if (!yaml_parser_load(&parser, &document)) {
        if (parser.error == YAML_READER_ERROR && !text_check(bytes, error)) {
            return error_prefix(error, TUNING_FILE ": ");
        }
        return error_set(error, ERROR_INPUT,
                         TUNING_FILE ":%zu: %s; expected lines such as `lto: true`",
                         parser.problem_mark.line + 1, parser.problem ?: "not YAML");
    }
    return read_document(&document, set, error);
}

bool tuning_set_load(const char *folder, TuningSet *set, GError **error)
{
    g_autofree char *path = g_build_filename(folder, TUNING_FILE, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    g_autoptr(GBytes) content = files_read(path, LARGEST_FILE, error);
    return content != NULL && tuning_set_parse(content, set, error);
}

static void append_variable(GString *text, const char *entry)
{
    const char *value = strchr(entry, '=') + 1;
    g_string_append_printf(text, "  %.*s: \"", (int)(value - 1 - entry), entry);
    for (; *value != '\0'; value = g_utf8_next_char(value)) {
        if (g_ascii_isprint(*value)) {
            g_string_append_printf(text, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
        } else {
            g_string_append_printf(text, "\\U%08X", g_utf8_get_char(value));
        }
    }
    g_string_append(text, "\"\n");
}

char *tuning_set_format(const TuningSet *set)
{
    GString *text = g_string_new(
        "# perfctl builds and runs this project with these tunings; your own build does not.\n"
        "# The commit that added each says how to keep its gain. Once you have, remove its "
        "line.\n");
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        const char *value = tuning_set_value(set, tuning);
        if (value != NULL) {
            g_string_append_printf(text, "%s: %s\n", tuning->name, value);
        }
    }
    for (char **entry = set->variables; entry != NULL && *entry != NULL; entry++) {
        g_string_append(text, entry == set->variables ? "env:\n" : "");
        append_variable(text, *entry);
    }
    return g_string_free(text, false);
}

/* Baseline x86-64 cannot fuse a multiplication with an addition, which rounds differently. */
static char *x86_flags(const char *cpu, Compiler compiler)
{
    if (compiler == COMPILER_RUSTC) {
        return g_strdup_printf("-Ctarget-cpu=%.*s", (int)strcspn(cpu, "+"), cpu);
    }
    g_autoptr(GString) options = g_string_new(cpu);
    g_string_replace(options, "+", " -m", 0);
    return g_strdup_printf("-march=%s -ffp-contract=off", options->str);
}

static char *arm_flags(const char *cpu, Compiler compiler)
{
    if (compiler != COMPILER_RUSTC) {
        return g_strconcat("-march=", cpu, NULL);
    }
    g_autoptr(GString) features = g_string_new(strchr(cpu, '+'));
    g_string_replace(features, "+", ",+", 0);
    return features->len > 0 ? g_strconcat("-Ctarget-feature=", features->str + 1, NULL) : NULL;
}

static char *option_flags(const Tuning *tuning, Compiler compiler, const char *value)
{
    g_autoptr(GString) flags = g_string_new(NULL);
    g_auto(GStrv) parts = g_strsplit(value, "+", -1);
    for (char **part = parts; *part != NULL; part++) {
        const char *own = tuning_find_option(tuning, *part)->flags[compiler];
        const char *file = strchr(*part, TUNING_FILE_IN_VALUE);
        if (own != NULL) {
            g_string_append_printf(flags, " %s", own);
        }
        if (own != NULL && file != NULL) {
            g_string_append_printf(flags, "%c%s", TUNING_FILE_IN_FLAG, file + 1);
        }
    }
    return flags->len > 0 ? g_strdup(flags->str + 1) : NULL;
}

const char *tuning_words(const Tuning *tuning, const char *value)
{
    return tuning_find_option(tuning, value)->words;
}

char *tuning_flags(const Tuning *tuning, Compiler compiler, const char *value)
{
    if (tuning->options != NULL) {
        return option_flags(tuning, compiler, value);
    }
    if (tuning->kind != TUNING_CPU || compiler == COMPILER_GO) {
        return g_strdup(tuning->flags[compiler]);
    }
    return (g_str_has_prefix(value, "arm") ? arm_flags : x86_flags)(value, compiler);
}
