#include "project/config/hosts.h"

#include "base/text/text.h"
#include "loop/names.h"

#include <string.h>

#define EXAMPLE "  hosts:\n    measure: {pool: quiet}"

static void check_role(Setting role)
{
    if (g_strv_contains(host_role_names, role.key)) {
        return;
    }
    g_autofree char *lower = g_ascii_strdown(role.key, -1);
    const char *nearest =
        g_strv_contains(host_role_names, lower) ? lower : text_nearest(lower, host_role_names);
    if (nearest != NULL) {
        setting_fail(role, "is not a role; did you mean `%s`?", nearest);
    } else {
        setting_fail(role, "is not a role; put labels under build, measure or trace, as in\n%s",
                     EXAMPLE);
    }
}

static Pb__HostLabel *read_label(Setting role, Setting setting)
{
    Arena *arena = setting_arena(role);
    Pb__HostLabel *label = arena_value(arena, Pb__HostLabel, PB__HOST_LABEL__INIT);
    label->role = arena_text(arena, role.key);
    label->name = arena_text(arena, setting.key);
    label->value = setting_text(setting);
    if (strchr(label->name, '=') != NULL || label->value == NULL || *label->value == '\0') {
        setting_fail(setting, "needs a name, a colon and a value, as in\n%s", EXAMPLE);
    }
    return label;
}

void config_hosts_read(Setting section)
{
    GPtrArray *labels = arena_list(setting_arena(section));
    const unsigned roles = setting_count_keys(section, EXAMPLE);
    for (unsigned i = 0; i < roles; i++) {
        const Setting role = setting_at(section, i);
        check_role(role);
        const unsigned count = setting_count_keys(role, EXAMPLE);
        for (unsigned j = 0; j < count; j++) {
            g_ptr_array_add(labels, read_label(role, setting_at(role, j)));
        }
    }
    Pb__Config *config = section.settings->file->config;
    config->hosts = (Pb__HostLabel **)labels->pdata;
    config->n_hosts = labels->len;
}
