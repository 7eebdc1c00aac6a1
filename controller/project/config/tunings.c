#include "project/config/sections.h"

#include "base/command/choice.h"
#include "tuning/set.h"

#include <string.h>

#define EXAMPLE "  tunings: {only: [lto, pgo]}  # or {skip: [pgo]}, or {allow: [native]}"

/* A lone word, unlike a list's item, may also be a slip in a switch. */
static void refuse(Setting item, const char *typed, const char *name, bool is_lone)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (is_lone) {
        g_strv_builder_add_many(builder, "true", "false", "off", NULL);
    }
    g_strv_builder_addv(builder, (const char **)tuning_names());
    g_auto(GStrv) choices = g_strv_builder_end(builder);
    g_autofree char *known = g_strjoinv(", ", choices);
    const ChoiceHint hint =
        choice_hint(strstr(name, "native") != NULL ? "native" : name, (const char *const *)choices);
    if (is_lone) {
        setting_fail(item, "must be true or false, or name tunings, not '%s'%s", typed, hint.text);
    } else if (*hint.text != '\0') {
        setting_fail(item, "has `%s`, which is not a tuning%s", typed, hint.text);
    } else {
        setting_fail(item, "has `%s`, which is not a tuning; there are: %s", typed, known);
    }
}

/* An item may be spelled as a flag. A lone "-pgo" could as well mean "without". */
static char *read_word(Setting item, bool is_lone)
{
    const char *typed = setting_text(item);
    if (typed == NULL) {
        return NULL;
    }
    g_autofree char *name = g_strdelimit(g_ascii_strdown(typed + (*typed == '-'), -1), "_ ", '-');
    const Tuning *tuning = tuning_find(name);
    if (tuning == NULL || (is_lone && *typed == '-')) {
        refuse(item, typed, name, is_lone);
        return NULL;
    }
    return (char *)tuning->name;
}

static char *read_item(Setting item)
{
    return read_word(item, false);
}

static const char *const *read_names(Setting list)
{
    size_t count = 0;
    return (const char *const *)setting_list(list, read_item, &count);
}

static void check_keys(Setting section)
{
    static const char *const keys[] = {"only", "skip", "allow", NULL};
    for (unsigned i = 0; i < setting_count_keys(section, EXAMPLE); i++) {
        const Setting child = setting_at(section, i);
        if (!g_strv_contains(keys, child.key)) {
            setting_fail(child, "is not a key%s\n" EXAMPLE,
                         *choice_hint(child.key, keys).text ? choice_hint(child.key, keys).text
                                                            : "; write");
        }
    }
}

/* Only a warning, since sessions read the commit's file and not this one. */
static void check_tuning_file(const Settings *settings)
{
    g_autoptr(GError) fault = NULL;
    g_auto(TuningSet) set = {0};
    if (!tuning_set_load(settings->folder, &set, &fault)) {
        g_ptr_array_add(settings->file->warnings,
                        arena_text(settings->file->arena, fault->message));
    }
}

void config_tunings_read(Setting section)
{
    check_tuning_file(section.settings);
    const Setting setting = setting_child(section, "tunings");
    static const char *const none[] = {NULL};
    const char *lone[2] = {NULL};
    const char *const *only = NULL;
    const char *const *skipped = none;
    const char *const *allowed = none;
    if (!setting_is_set(setting) || setting_is_flag(setting) ||
        g_strcmp0(setting.value->text, "") == 0) {
        if (!setting_flag(setting, true)) {
            return;
        }
    } else if (setting.value->kind == NODE_MAP) {
        check_keys(setting);
        const Setting listed = setting_child(setting, "only");
        only = setting_is_set(listed) ? read_names(listed) : NULL;
        skipped = read_names(setting_child(setting, "skip"));
        allowed = read_names(setting_child(setting, "allow"));
    } else if (setting.value->kind == NODE_TEXT && strpbrk(setting.value->text, ",;") == NULL) {
        lone[0] = read_word(setting, true);
        only = lone;
    } else {
        only = read_names(setting);
    }
    GPtrArray *names = arena_list(setting_arena(section));
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        const bool wanted = g_strv_contains(allowed, tuning->name) ||
                            (only != NULL ? g_strv_contains(only, tuning->name) : !tuning->opt_in);
        if (wanted && !g_strv_contains(skipped, tuning->name)) {
            g_ptr_array_add(names, (char *)tuning->name);
        }
    }
    section.settings->file->config->tunings = (char **)names->pdata;
    section.settings->file->config->n_tunings = names->len;
}
