#include "profile/load.h"

#include "base/files.h"
#include "profile/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe's content is held in memory. */
#define MAX_PIPED_BYTES ((size_t)2 << 30)

#define FORMAT_ADDRESS(name) &name##_format,
static const ProfileFormat *const formats[] = {PROFILE_FORMATS(FORMAT_ADDRESS)};

static const ProfileFormat *recognize(const char *data, size_t length, GError **error)
{
    if (length == 0) {
        error_set(error, ERROR_INPUT, "the input is empty");
        return NULL;
    }
    g_autoptr(GString) known = g_string_new("a uftrace recording's folder");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->recognize(data, length)) {
            return formats[i];
        }
        g_string_append_printf(known, ", %s", formats[i]->name);
    }
    error_set(error, ERROR_INPUT, "this is not a profile. These can be read: %s", known->str);
    return NULL;
}

Profile *profile_parse(GBytes *content, const ProfileOptions *options G_GNUC_UNUSED, GError **error)
{
    size_t length = 0;
    const char *data = g_bytes_get_data(content, &length);
    const ProfileFormat *format = recognize(data, length, error);
    g_autoptr(Profile) profile = format != NULL ? format->read(data, length, error) : NULL;
    return profile != NULL && profile_finish(profile, error) ? g_steal_pointer(&profile) : NULL;
}

static GBytes *read_content(int fd, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0) {
        g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, false, NULL);
        if (mapped != NULL) {
            return g_mapped_file_get_bytes(mapped);
        }
    }
    GBytes *content = fd_read_all(fd, MAX_PIPED_BYTES);
    if (content == NULL) {
        error_set(error, ERROR_INPUT, "cannot be read: %s", g_strerror(errno));
    }
    return content;
}

static Profile *load_file(const char *path, const ProfileOptions *options, GError **error)
{
    g_auto(Fd) fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, ERROR_INPUT, "cannot be opened: %s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(GBytes) content = read_content(fd, error);
    return content != NULL ? profile_parse(content, options, error) : NULL;
}

Profile *profile_load(const char *path, const ProfileOptions *options, GError **error)
{
    Profile *profile = load_file(path, options, error);
    if (profile == NULL) {
        g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
    }
    return profile;
}
