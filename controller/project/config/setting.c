#include "project/config/setting.h"

#include "base/text/units.h"
#include "project/config/yaml_slips.h"

#include <string.h>

Arena *setting_arena(Setting setting)
{
    return setting.settings->file->arena;
}

G_GNUC_PRINTF(2, 0) static char *describe(Setting setting, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    const bool spaced = *setting.name != '\0' && *text != ':';
    const char *shown = setting.settings->shown;
    g_autofree char *place = shown != NULL ? g_strdup_printf("%s:%u: ", shown, setting.line) : NULL;
    return arena_printf(setting_arena(setting), "%s%s%s%s", place ?: "", setting.name,
                        spaced ? " " : "", text);
}

void setting_fail(Setting setting, const char *format, ...)
{
    if (setting.settings->error == NULL) {
        va_list arguments;
        va_start(arguments, format);
        error_set(&setting.settings->error, ERROR_INPUT, "%s",
                  describe(setting, format, arguments));
        va_end(arguments);
    }
}

void setting_warn(Setting setting, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(setting.settings->file->warnings, describe(setting, format, arguments));
    va_end(arguments);
}

void setting_take_error(Setting setting, GError **cause)
{
    if (*cause != NULL) {
        setting_fail(setting, ": %s", (*cause)->message);
        g_clear_error(cause);
    }
}

bool setting_is_set(Setting setting)
{
    return setting.value != NULL && setting.value->kind != NODE_NOTHING;
}

static Setting descend(Setting parent, const char *key, const NodeEntry *entry)
{
    Setting child = parent;
    if (key != NULL) {
        child.key = key;
        child.name = arena_printf(setting_arena(parent), "%s%s%s", parent.name,
                                  *parent.name != '\0' ? "." : "", key);
    }
    child.line = entry != NULL ? entry->line : parent.line;
    child.value = entry != NULL ? entry->value : NULL;
    return child;
}

Setting setting_child(Setting section, const char *key)
{
    return descend(section, key, node_find(section.value, key));
}

Setting setting_at(Setting parent, unsigned index)
{
    const NodeEntry *entry = &parent.value->entries[index];
    return descend(parent, entry->key, entry);
}

unsigned setting_count_keys(Setting section, const char *example)
{
    if (!setting_is_set(section)) {
        return 0;
    }
    if (section.value->kind != NODE_MAP) {
        setting_fail(section,
                     "%smust hold `key: value` lines, with a space after each colon, as in\n%s",
                     *section.name == '\0' ? "the file " : "", example);
        return 0;
    }
    return section.value->count;
}

static void refuse_structure(Setting setting)
{
    const Node *value = setting.value;
    if (value->kind == NODE_LIST) {
        setting_fail(setting,
                     "must be one value, not a list; join commands with &&, and put quotes "
                     "around text that starts with [");
    } else if (value->count == 1 && g_str_equal(value->entries[0].key, "binary")) {
        setting_fail(setting,
                     "starts with {, which YAML gives its own meaning; put quotes around "
                     "it:\n  %s: '{binary}'",
                     setting.key);
    } else {
        setting_fail(setting, "must be one value, not a section; check the indentation, and put "
                              "quotes around text that holds a colon");
    }
}

void setting_doubt_comment(Setting setting)
{
    const char *rest = setting.value != NULL ? setting.value->rest : NULL;
    g_autofree char *comment = rest != NULL ? yaml_slips_cut_text(rest) : NULL;
    if (comment != NULL) {
        setting_warn(setting,
                     "ends before `%.60s`, which YAML takes for a comment. If that is part of the "
                     "value, put single quotes around it all; if not, move it to a line of its own",
                     comment);
    }
}

char *setting_exact_text(Setting setting)
{
    if (!setting_is_set(setting)) {
        return NULL;
    }
    if (setting.value->kind != NODE_TEXT) {
        refuse_structure(setting);
        return NULL;
    }
    const char *text = setting.value->text;
    if (g_str_has_prefix(text, "\u201c") || g_str_has_prefix(text, "\u2018")) {
        setting_fail(setting, "starts with a curly quote, which YAML keeps; retype it as ' or \"");
    }
    size_t length = strlen(text);
    for (size_t i = length; i > 0 && g_ascii_isspace(text[i - 1]); i--) {
        length = text[i - 1] == '\n' ? i - 1 : length; /* blank lines that end a block scalar */
    }
    return arena_keep(setting_arena(setting), g_strndup(text, length), g_free);
}

char *setting_text(Setting setting)
{
    char *text = setting_exact_text(setting);
    return text != NULL && *g_strstrip(text) != '\0' ? text : NULL;
}

char *setting_required(Setting setting, char *(*read)(Setting), const char *example)
{
    char *text = read(setting);
    if (text == NULL) {
        setting_fail(setting, "is missing; add it, as in\n  %.*s:\n    %s: %s",
                     (int)strcspn(setting.name, "."), setting.name, setting.key, example);
    }
    return text;
}

char *setting_pattern(Setting setting, bool (*check)(const char *, GError **))
{
    setting_doubt_comment(setting);
    char *pattern = setting_text(setting) != NULL ? setting_exact_text(setting) : NULL;
    GError *cause = NULL;
    if (pattern != NULL && strchr(pattern, '\b') != NULL) {
        setting_fail(setting, "holds a backspace, which is what \\b means in double quotes; use "
                              "single quotes");
    }
    if (pattern != NULL && !check(pattern, &cause)) {
        setting_take_error(setting, &cause);
    }
    return pattern;
}

/* Taken as one, `protect: a, b` would silently protect nothing. A C++ name may hold a comma. */
static bool looks_like_several(const Node *value)
{
    return value != NULL && value->kind == NODE_TEXT &&
           g_regex_match_simple("^[^<(]*[,;]\\s|\\*[,;]|\\*\\s+\\S*[*/]|\\n\\s*\\S|^-\\S",
                                value->text, 0, 0);
}

char **setting_list(Setting setting, char *(*read)(Setting item), size_t *count)
{
    const bool is_list = setting.value != NULL && setting.value->kind == NODE_LIST;
    const unsigned length = is_list ? setting.value->count : 1;
    char **items = arena_array(setting_arena(setting), char *, length + 1);
    *count = 0;
    if (looks_like_several(setting.value)) {
        setting_fail(setting,
                     "looks like several values in one; write a list, as in ['a', 'b'], or "
                     "put the one value in brackets");
    }
    for (unsigned i = 0; i < length && setting.settings->error == NULL; i++) {
        items[*count] = read(is_list ? setting_at(setting, i) : setting);
        *count += items[*count] != NULL;
    }
    return items;
}

/* What follows `folder` in `path`, both absolute and normalized; NULL if it lies elsewhere. */
static const char *beneath(const char *folder, const char *path)
{
    const size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] != '/' && path[length] != '\0')) {
        return NULL;
    }
    return path + length + (path[length] == '/');
}

static char *relative_path(const char *folder, const char *path)
{
    const char *rest = beneath(folder, path);
    if (rest != NULL) {
        return g_strdup(*rest != '\0' ? rest : ".");
    }
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *from_parent = relative_path(parent, path);
    return g_build_filename("..", g_str_equal(from_parent, ".") ? NULL : from_parent, NULL);
}

char *setting_path(Setting setting)
{
    const Settings *settings = setting.settings;
    const char *text = setting_text(setting);
    if (text == NULL) {
        return NULL;
    }
    g_autofree char *absolute = g_canonicalize_filename(text, settings->folder);
    char *path =
        arena_keep(setting_arena(setting), relative_path(settings->folder, absolute), g_free);
    if (g_str_has_prefix(text, "~/") ||
        (settings->file->top != NULL && beneath(settings->file->top, absolute) == NULL)) {
        setting_fail(setting,
                     "'%s' lies outside the repository; give a path from this file's folder", text);
    } else if (g_path_is_absolute(text)) {
        setting_fail(setting, "must be relative, since work is done in a copy; write '%s'", path);
    }
    return path;
}

char *setting_inner_path(Setting setting)
{
    char *path = setting_path(setting);
    if (path != NULL &&
        (g_str_equal(path, ".") || g_str_equal(path, "..") || g_str_has_suffix(path, "/.."))) {
        setting_fail(setting, "names the project's own folder; give a path inside it");
    }
    return path;
}

static const char *const YES[] = {"true", "yes", "on", "y", "1", NULL};
static const char *const NO[] = {"false", "no", "off", "n", "0", NULL};

static bool is_one_of(const char *const *words, const char *text)
{
    g_autofree char *word = g_ascii_strdown(text, -1);
    return g_strv_contains(words, word);
}

bool setting_is_flag(Setting setting)
{
    const char *text =
        setting_is_set(setting) && setting.value->kind == NODE_TEXT ? setting_text(setting) : NULL;
    return text != NULL && (is_one_of(YES, text) || is_one_of(NO, text));
}

bool setting_flag(Setting setting, bool fallback)
{
    const char *text = setting_text(setting);
    if (text == NULL) {
        return fallback;
    }
    if (!setting_is_flag(setting)) {
        setting_fail(setting, "must be true or false, not '%s'", text);
    }
    return is_one_of(YES, text);
}

double setting_percent(Setting setting, double fallback)
{
    const char *text = setting_text(setting);
    GError *cause = NULL;
    double fraction = 0;
    const bool parsed = text != NULL && units_parse_percent(text, &fraction, &cause);
    setting_take_error(setting, &cause);
    return parsed ? fraction : fallback;
}

uint64_t setting_quantity(Setting setting, bool (*parse)(const char *, uint64_t *, GError **),
                          uint64_t least, uint64_t fallback)
{
    const char *text = setting_text(setting);
    GError *cause = NULL;
    uint64_t value = 0;
    const bool parsed = text != NULL && parse(text, &value, &cause);
    setting_take_error(setting, &cause);
    if (parsed && value < least) {
        setting_fail(setting, "cannot be %s; give more, or leave the key out", text);
    }
    return parsed ? value : fallback;
}

unsigned setting_count(Setting setting, unsigned least, unsigned most, unsigned fallback)
{
    const uint64_t count = setting_quantity(setting, units_parse_count, least, fallback);
    if (count > most) {
        setting_fail(setting, "may be at most %u", most);
    }
    return (unsigned)count;
}
