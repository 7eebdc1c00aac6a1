#include "host/kernel_settings.h"

#include "base/files.h"
#include "base/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#define CPUS "sys/devices/system/cpu/"

enum {
    MAX_VALUE_BYTES = 4096,
};

typedef struct {
    const char *name;
    const char *pattern;
    const char *quiet;
    const char *only_from; /* other values mean that it cannot be changed */
} SettingKind;

/* SMT comes last, since it takes CPUs offline and their governors with them. Address space
 * randomization stays on: one fixed layout would favor one side of a comparison. */
static const SettingKind kinds[] = {
    {"governor", CPUS "cpu[0-9]*/cpufreq/scaling_governor", "performance", NULL},
    {"turbo", CPUS "intel_pstate/no_turbo", "1", NULL},
    {"turbo", CPUS "cpufreq/boost", "0", NULL},
    {"watchdog", "proc/sys/kernel/nmi_watchdog", "0", NULL},
    {"numa", "proc/sys/kernel/numa_balancing", "0", NULL},
    {"ksm", "sys/kernel/mm/ksm/run", "0", "1"},
    {"smt", CPUS "smt/control", "off", "on"},
};

GStrv kernel_settings_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (i == 0 || !g_str_equal(kinds[i].name, kinds[i - 1].name)) {
            g_strv_builder_add(names, kinds[i].name);
        }
    }
    return g_strv_builder_end(names);
}

char *kernel_setting_read(const char *path)
{
    g_autoptr(GBytes) data = files_read(path, MAX_VALUE_BYTES, NULL);
    return data != NULL ? g_strchomp(g_strdup(g_bytes_get_data(data, NULL))) : NULL;
}

bool kernel_setting_write(const char *path, const char *value, GError **error)
{
    g_autofree char *line = g_strconcat(value, "\n", NULL);
    g_auto(Fd) fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd >= 0 && fd_write_all(fd, line, strlen(line))) {
        return true;
    }
    const int cause = errno;
    return error_set(error, ERROR_FAILED, "cannot set %s to %s: %s%s", path, value,
                     g_strerror(cause),
                     cause == EROFS                      ? "; in a container, tune its host"
                     : cause == EACCES && geteuid() != 0 ? "; run this with sudo"
                                                         : "");
}

static void kernel_setting_clear(void *data)
{
    KernelSetting *setting = data;
    g_free(setting->path);
    g_free(setting->value);
}

static void add_noisy(GArray *settings, const SettingKind *kind, const char *root)
{
    g_autofree char *top = globs_escape(root);
    g_autofree char *pattern = g_build_filename(top, kind->pattern, NULL);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *value = kernel_setting_read(found.gl_pathv[i]);
        if (value != NULL && !g_str_equal(value, kind->quiet) &&
            (kind->only_from == NULL || g_str_equal(value, kind->only_from))) {
            const KernelSetting setting = {kind->name, g_strdup(found.gl_pathv[i]), g_strdup(value),
                                           kind->quiet};
            g_array_append_val(settings, setting);
        }
    }
    globfree(&found);
}

GArray *kernel_settings_find_noisy(const char *root)
{
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(KernelSetting));
    g_array_set_clear_func(settings, kernel_setting_clear);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        add_noisy(settings, &kinds[i], root);
    }
    return settings;
}
