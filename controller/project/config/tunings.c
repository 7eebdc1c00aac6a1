#include "project/config/tunings.h"

#include "base/command/choice.h"
#include "base/text/text.h"
#include "tuning/set.h"

#include <string.h>

#define EXAMPLE "  tunings: {only: [lto, pgo]}  # or {skip: [pgo]}, or {allow: [native]}"

typedef struct {
    char **names;
    size_t count;
} Names;

static char *usual_spelling(const char *typed)
{
    return g_strdelimit(g_ascii_strdown(typed + (*typed == '-'), -1), "_ ", '-');
}

static char *read_name(Setting item)
{
    const char *typed = setting_text(item);
    if (typed == NULL) {
        return NULL;
    }
    g_autofree char *lower = usual_spelling(typed);
    const Tuning *tuning = tuning_find(lower);
    if (tuning != NULL) {
        return (char *)tuning->name;
    }
    const char *nearest =
        strstr(lower, "native") != NULL ? "native" : text_nearest(lower, tuning_names());
    g_autofree char *known = g_strjoinv(", ", (char **)tuning_names());
    if (nearest != NULL) {
        setting_fail(item, "has `%s`, which is not a tuning; did you mean `%s`?", typed, nearest);
    } else {
        setting_fail(item, "has `%s`, which is not a tuning; there are: %s", typed, known);
    }
    return "";
}

static Names read_names(Setting list)
{
    Names read = {0};
    read.names = setting_list(list, read_name, &read.count);
    return read;
}

static bool has_name(Names list, const Tuning *tuning)
{
    for (size_t i = 0; i < list.count; i++) {
        if (g_strcmp0(list.names[i], tuning->name) == 0) {
            return true;
        }
    }
    return false;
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

/* Text that is neither a switch nor a tuning may be a slip in either. */
static void check_lone_word(Setting setting)
{
    const char *typed = setting.value->kind == NODE_TEXT ? setting_text(setting) : NULL;
    g_autofree char *name = typed != NULL ? usual_spelling(typed) : NULL;
    if (name == NULL || strpbrk(typed, ",;") != NULL ||
        (*typed != '-' && tuning_find(name) != NULL)) {
        return;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "true", "false", "off", NULL);
    g_strv_builder_addv(builder, (const char **)tuning_names());
    g_auto(GStrv) choices = g_strv_builder_end(builder);
    setting_fail(setting, "must be true or false, or name tunings, not '%s'%s", typed,
                 choice_hint(name, (const char *const *)choices).text);
}

/* Only a warning, since sessions read the commit's file and not this one. */
static void check_tuning_file(const Settings *settings)
{
    g_autoptr(GError) fault = NULL;
    TuningSet set;
    if (!tuning_set_load(settings->folder, &set, &fault)) {
        g_ptr_array_add(settings->file->warnings,
                        arena_text(settings->file->arena, fault->message));
    }
}

void config_tunings_read(Setting section)
{
    check_tuning_file(section.settings);
    const Setting setting = setting_child(section, "tunings");
    Setting only = {0};
    Names skipped = {0};
    Names allowed = {0};
    if (!setting_is_set(setting) || setting_is_flag(setting) ||
        g_strcmp0(setting.value->text, "") == 0) {
        if (!setting_flag(setting, true)) {
            return;
        }
    } else if (setting.value->kind == NODE_MAP) {
        check_keys(setting);
        only = setting_child(setting, "only");
        skipped = read_names(setting_child(setting, "skip"));
        allowed = read_names(setting_child(setting, "allow"));
    } else {
        check_lone_word(setting);
        only = setting;
    }
    const bool is_limited = setting_is_set(only);
    const Names chosen = is_limited ? read_names(only) : (Names){0};
    GPtrArray *names = arena_list(setting_arena(section));
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        const bool wanted = has_name(chosen, tuning) || has_name(allowed, tuning) ||
                            (!is_limited && !tuning->opt_in);
        if (wanted && !has_name(skipped, tuning)) {
            g_ptr_array_add(names, (char *)tuning->name);
        }
    }
    section.settings->file->config->tunings = (char **)names->pdata;
    section.settings->file->config->n_tunings = names->len;
}
