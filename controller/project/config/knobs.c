/* The section `knobs`, which a proposer's answer has too. */
#include "project/config/sections.h"

#include "base/files.h"
#include "base/text/secrets.h"
#include "base/text/text.h"

#include <stdlib.h>

enum {
    MOST_KNOBS = 16,
    MOST_VALUES = 32,
    LONGEST_VALUE = 200,
    LARGEST_KNOB_FILE = 100 * 1000 * 1000,
};

static GRegex *compile(const char *pattern, GError **error)
{
    return g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, error);
}

static bool check_pattern(const char *pattern, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GRegex) regex = compile(pattern, &cause);
    if (regex == NULL) {
        return error_set(error, ERROR_INPUT, "%s", cause->message);
    }
    return g_regex_get_capture_count(regex) == 1 ||
           error_set(error, ERROR_INPUT,
                     "it has %d groups and needs one, around the value, as in 'BATCH (\\d+)'; "
                     "write other groups as (?:...)",
                     g_regex_get_capture_count(regex));
}

static void check_matches(Setting pattern, const Pb__Knob *knob, GBytes *text)
{
    g_autoptr(GRegex) regex = compile(knob->pattern, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex, g_bytes_get_data(text, NULL) ?: "", (gssize)g_bytes_get_size(text), 0,
                       0, &match, NULL);
    int start = -1;
    if (!g_match_info_matches(match)) {
        setting_fail(pattern, "matches nothing in %s; it must match exactly once", knob->file);
    } else if (!g_match_info_fetch_pos(match, 1, &start, NULL) || start < 0) {
        setting_fail(pattern, "matches in %s without its group, which must hold the value",
                     knob->file);
    } else if (g_match_info_next(match, NULL)) {
        setting_fail(pattern, "matches more than once in %s; add what tells the places apart",
                     knob->file);
    }
}

static void check_file(Setting file, Setting pattern, const Pb__Knob *knob)
{
    g_autofree char *path = g_canonicalize_filename(knob->file, file.settings->folder);
    g_autofree char *real = realpath(path, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        setting_fail(file, "must name a file, and %s is none", knob->file);
        return;
    }
    if (g_strcmp0(path, real) != 0) {
        setting_fail(file, "leads through a symbolic link; name the file itself");
        return;
    }
    GError *cause = NULL;
    g_autoptr(GBytes) text = files_read(path, LARGEST_KNOB_FILE, &cause);
    setting_take_error(file, &cause);
    if (text != NULL) {
        check_matches(pattern, knob, text);
    }
}

static char *read_variable_name(Setting setting)
{
    char *name = setting_text(setting);
    if (name == NULL) {
        return NULL;
    }
    if (!text_matches("^[A-Za-z_][A-Za-z0-9_]{0,199}\\z", name)) {
        setting_fail(setting, "must be a variable's name, such as GOGC, not '%s'", name);
    } else if (text_matches("^(PERFCTL_|LD_|(BASH_)?ENV$|GORACE$)|(PATH|SAN_OPTIONS)$", name)) {
        setting_fail(setting, "cannot be %s, which decides what is measured or how it is checked",
                     name);
    } else if (secret_name_is_suspect(name)) {
        setting_fail(setting, "cannot be %s, which looks like a secret; values are committed",
                     name);
    }
    return name;
}

static char *read_value(Setting item)
{
    char *value = item.value->kind == NODE_NOTHING
                      ? arena_text(setting_arena(item), item.value->text) /* such as NULL */
                      : setting_exact_text(item);
    if (value != NULL && (strlen(value) > LONGEST_VALUE || text_matches("[[:cntrl:]]", value))) {
        setting_fail(item, "takes values of at most %d bytes, each on one line", LONGEST_VALUE);
    }
    return value;
}

static void read_values(Setting setting, Pb__Knob *knob)
{
    if (!setting_is_set(setting) || setting.value->kind != NODE_LIST || setting.value->count == 0) {
        setting_fail(setting, "must list the values to try, as in [16, 64, 256]");
        return;
    }
    if (setting.value->count > MOST_VALUES) {
        setting_fail(setting, "may have at most %d values", MOST_VALUES);
    }
    knob->values = setting_list(setting, read_value, &knob->n_values);
    for (size_t i = 0; i < knob->n_values; i++) {
        if (g_strv_contains((const char *const *)knob->values + i + 1, knob->values[i])) {
            setting_fail(setting, "has '%s' twice", knob->values[i]);
        }
    }
}

static Pb__Knob *read_knob(Setting setting)
{
    Pb__Knob *knob = arena_value(setting_arena(setting), Pb__Knob, PB__KNOB__INIT);
    const Setting file = setting_child(setting, "file");
    const Setting pattern = setting_child(setting, "pattern");
    if (!text_matches("^[A-Za-z0-9_.-]{1,60}\\z", setting.key)) {
        setting_fail(setting, "needs a name of at most 60 letters, digits, `_`, `.` and `-`");
    }
    config_keys_check_among(
        setting, (const char *const[]){"file", "pattern", "env", "values", NULL}, KNOBS_EXAMPLE);
    knob->name = arena_text(setting_arena(setting), setting.key);
    knob->file = setting_inner_path(file);
    knob->pattern = setting_pattern(pattern, check_pattern);
    knob->env = read_variable_name(setting_child(setting, "env"));
    if (knob->env != NULL ? knob->file || knob->pattern : !knob->file || !knob->pattern) {
        setting_fail(setting, "needs either `file` and `pattern`, or `env`, as in\n%s",
                     KNOBS_EXAMPLE);
    }
    read_values(setting_child(setting, "values"), knob);
    if (knob->file != NULL && setting.settings->error == NULL) {
        check_file(file, pattern, knob);
    }
    return knob;
}

static bool are_the_same(const Pb__Knob *a, const Pb__Knob *b)
{
    return g_strcmp0(a->env, b->env) == 0 && g_strcmp0(a->file, b->file) == 0 &&
           g_strcmp0(a->pattern, b->pattern) == 0;
}

Pb__Search *config_knobs_read(Setting section)
{
    const unsigned count = setting_count_keys(section, KNOBS_EXAMPLE);
    if (count > MOST_KNOBS) {
        setting_fail(section, "may have at most %d knobs", MOST_KNOBS);
    }
    Pb__Search *search = arena_value(setting_arena(section), Pb__Search, PB__SEARCH__INIT);
    search->knobs = arena_array(setting_arena(section), Pb__Knob *, count);
    for (unsigned i = 0; i < count && section.settings->error == NULL; i++) {
        const Setting setting = setting_at(section, i);
        search->knobs[search->n_knobs++] = read_knob(setting);
        for (unsigned j = 0; j < i; j++) {
            if (are_the_same(search->knobs[i], search->knobs[j])) {
                setting_fail(setting, "sets what `%s` sets; keep one of the two",
                             search->knobs[j]->name);
            }
        }
    }
    return count > 0 ? search : NULL;
}

Pb__Search *config_parse_knobs(Arena *arena, const char *text, const char *top, const char *folder,
                               GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    const Node *node = document_parse(arena, "knobs", bytes, error);
    ConfigFile file = {.arena = arena, .warnings = arena_list(arena)};
    file.top = arena_keep(arena, realpath(top, NULL), free);
    g_autofree char *start = g_canonicalize_filename(folder, file.top ?: top);
    Settings settings = {.file = &file, .folder = start};
    Pb__Search *search = config_knobs_read(
        (Setting){.settings = &settings, .name = "knobs", .key = "knobs", .value = node});
    if (settings.error != NULL) {
        g_propagate_error(error, settings.error);
        return NULL;
    }
    return search;
}
