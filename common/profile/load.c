#include "profile/load.h"

#include "base/files.h"
#include "profile/formats.h"
#include "profile/sources.h"
#include "profile/uftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe's content is held in memory. */
#define MAX_PIPED_BYTES ((size_t)2 << 30)

#define FORMAT_ADDRESS(name) &name##_format,
static const ProfileFormat *const formats[] = {PROFILE_FORMATS(FORMAT_ADDRESS)};

static const ProfileOptions default_options;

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

/* Sums no longer tell single calls apart, so only stacks whose whole time is short are folded. */
static void fold_short_stacks(Profile *profile, uint64_t min_time_ns)
{
    if (profile->unit != PROFILE_UNIT_NS) {
        profile_warn(profile, "the time filter is ignored, since the profile counts %s",
                     profile_unit_name(profile->unit));
        return;
    }
    profile->min_time_ns = MAX(profile->min_time_ns, min_time_ns);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        ProfileThread *thread = profile->threads->pdata[i];
        g_autoptr(CallTree) whole = thread->tree;
        call_tree_sum(whole);
        thread->tree = call_tree_fold(whole, (double)min_time_ns);
    }
}

/* Takes what a reader returned. */
static Profile *finish(Profile *read, const ProfileOptions *options, GError **error)
{
    g_autoptr(Profile) profile = read;
    if (profile == NULL || !profile_finish(profile, error)) {
        return NULL;
    }
    sources_strip(profile, options->strip_prefixes);
    return g_steal_pointer(&profile);
}

Profile *profile_parse(GBytes *content, const ProfileOptions *options, GError **error)
{
    options = options != NULL ? options : &default_options;
    size_t length = 0;
    const char *data = g_bytes_get_data(content, &length);
    const ProfileFormat *format = recognize(data, length, error);
    Profile *profile = format != NULL ? format->read(data, length, error) : NULL;
    if (profile != NULL && options->min_time_ns > 0) {
        fold_short_stacks(profile, options->min_time_ns);
    }
    /* A packed profile brings its own lines, and its modules may be another host's. */
    if (profile != NULL && !options->skip_sources && format != &packed_format) {
        sources_locate(profile, NULL);
    }
    return finish(profile, options, error);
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
    options = options != NULL ? options : &default_options;
    bool is_folder = !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR);
    Profile *profile = is_folder ? finish(uftrace_read(path, options, error), options, error)
                                 : load_file(path, options, error);
    if (profile == NULL) {
        g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
    }
    return profile;
}
