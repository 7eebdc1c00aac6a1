#include "tasks/command_line.h"

#include <string.h>

static GStrv split_environment(ProtobufCBinaryData entries)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    for (size_t at = 0; at < entries.len;) {
        g_autofree char *entry = g_strndup((const char *)entries.data + at, entries.len - at);
        g_strv_builder_add(env, entry);
        at += strlen(entry) + 1;
    }
    return g_strv_builder_end(env);
}

GStrv command_environment(const Pb__Task *task, const WorkFolder *work)
{
    GStrv env = task->has_environment ? split_environment(task->environment) : g_get_environ();
    g_autofree char *folder = g_build_filename(work->tree, task->config->folder, NULL);
    return g_environ_setenv(command_environment_confine(env, work->stage), "PWD", folder, true);
}
