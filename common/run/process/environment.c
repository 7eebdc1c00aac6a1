#include "run/process/environment.h"

GStrv environment_overlay(char *const *env, char *const *variables)
{
    GStrv result = g_strdupv((char **)env);
    for (; variables != NULL && *variables != NULL; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        result = g_environ_setenv(result, parts[0], parts[1], TRUE);
    }
    return result;
}
