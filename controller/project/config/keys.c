#include "project/config/sections.h"

#include "base/text/text.h"
#include "project/config/table.h"

/* Ended by NULL. */
static const char *const *keys_of(Arena *arena, const char *section)
{
    GPtrArray *names = arena_list(arena);
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        if (g_str_equal(key->section, section)) {
            g_ptr_array_add(names, (char *)key->name);
        }
    }
    return (const char *const *)names->pdata;
}

/* The names of the sections that have this key, joined by "or". */
static char *homes_of(const char *name)
{
    g_autoptr(GString) homes = g_string_new(NULL);
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        if (*key->section != '\0' && g_str_equal(key->name, name)) {
            g_string_append_printf(homes, "%s`%s:`", homes->len > 0 ? " or " : "", key->section);
        }
    }
    return homes->len > 0 ? g_strdup(homes->str) : NULL;
}

static void refuse_key(const char *const *keys, Setting setting)
{
    g_autofree char *lower = g_ascii_strdown(setting.key, -1);
    const char *nearest = text_nearest(lower, keys);
    g_autofree char *homes = homes_of(lower);
    g_autofree char *known = g_strjoinv(", ", (char **)keys);
    if (g_ascii_isdigit(*setting.key) && !setting_is_set(setting)) {
        setting_fail(setting,
                     "is not a key; inside { }, a comma ends a value, so leave it out of numbers");
    } else if (g_strv_contains(keys_of(setting_arena(setting), ""), setting.key)) {
        setting_fail(setting, "is not a key here; `%s` belongs at the top, not indented",
                     setting.key);
    } else if (homes != NULL && !g_strv_contains(keys, lower)) {
        setting_fail(setting, "is not a key here; `%s` belongs indented under %s", lower, homes);
    } else if (nearest != NULL) {
        setting_fail(setting, "is not a key; did you mean `%s`?", nearest);
    } else {
        setting_fail(setting, "is not a key; here there are: %s", known);
    }
}

static void check_keys(Setting section, const char *example)
{
    const char *const *keys = keys_of(setting_arena(section), section.name);
    const unsigned count = setting_count_keys(section, example);
    for (unsigned i = 0; i < count; i++) {
        const Setting child = setting_at(section, i);
        const bool is_free =
            *section.name == '\0' && (g_str_has_prefix(child.key, "x-") || *child.key == '.');
        if (!is_free && !g_strv_contains(keys, child.key)) {
            refuse_key(keys, child);
        }
    }
}

void config_keys_check(Setting top)
{
    check_keys(top, "  build:\n    command: make");
    for (const ConfigKey *key = config_table; key->name != NULL; key++) {
        if (key->example == NULL) {
            continue;
        }
        const Setting parent = *key->section != '\0' ? setting_child(top, key->section) : top;
        const Setting section = setting_child(parent, key->name);
        if (key->shape != SHAPE_BEHAVIOR || !config_keys_is_unchecked(section)) {
            check_keys(section, key->example);
        }
    }
}

bool config_keys_is_unchecked(Setting behavior)
{
    return setting_is_set(behavior) && behavior.value->kind == NODE_TEXT &&
           g_ascii_strcasecmp(behavior.value->text, "unchecked") == 0;
}
