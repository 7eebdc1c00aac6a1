#include "profile/formats/uftrace/info.h"

#include "base/files.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_TEXT_FILE ((size_t)1 << 30)
#define KNOWN_VERSION 4
#define DEFAULT_MAX_DEPTH 1024

typedef struct {
    char magic[8];
    uint32_t version;
    uint16_t size;
    uint8_t byte_order, elf_class;
    uint64_t features, items;
    uint16_t max_depth, padding[3];
} Header;

int recording_open_file(const Recording *recording, const char *name)
{
    g_autofree char *path = g_build_filename(recording->folder, name, NULL);
    Fd fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))) {
        fd_close(&fd);
        return -1;
    }
    return fd;
}

char *recording_read_text(const Recording *recording, const char *name)
{
    g_auto(Fd) fd = recording_open_file(recording, name);
    g_autoptr(GBytes) bytes = fd >= 0 ? fd_read_all(fd, MAX_TEXT_FILE) : NULL;
    return bytes != NULL ? g_strdup(g_bytes_get_data(bytes, NULL)) : NULL;
}

char *recording_next_line(char **text)
{
    return *text != NULL && **text != '\0' ? strsep(text, "\n") : NULL;
}

const char *recording_item(const Recording *recording, const char *key)
{
    const char *value = g_hash_table_lookup(recording->items, key);
    return value != NULL ? value : "";
}

static bool explain_missing_info(const char *folder, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) names = files_list(folder, &cause);
    if (names == NULL) {
        return error_set(error, ERROR_INPUT, "%s", cause->message);
    }
    const char *const *listed = (const char *const *)names;
    if (names[0] == NULL) {
        return error_set(error, ERROR_INPUT,
                         "the folder is empty. Record into it with `uftrace record -d`");
    }
    if (g_strv_contains(listed, "task.txt") || g_strv_contains(listed, "default.opts")) {
        return error_set(error, ERROR_INPUT,
                         "the recording has no readable `info` file, which uftrace writes last. "
                         "Wait for uftrace to finish, or record again");
    }
    return error_set(error, ERROR_INPUT,
                     "the folder is not a uftrace recording: it has no `info` file%s",
                     g_strv_contains(listed, "uftrace.data") ? ". Try the uftrace.data in it" : "");
}

static bool check_header(const Header *header, size_t length, GError **error)
{
    if (memcmp(header->magic, "Ftrace!", MIN(length, sizeof header->magic)) != 0) {
        return error_set(error, ERROR_INPUT,
                         "the folder is not a uftrace recording: its `info` is something else");
    }
    if (length < sizeof *header) {
        return error_set(error, ERROR_INPUT, "the `info` file is cut short. Record again");
    }
    if (header->byte_order != 1 || header->elf_class != 2) {
        return error_set(error, ERROR_INPUT,
                         "only recordings of 64-bit little-endian programs can be read");
    }
    if (header->version != KNOWN_VERSION) {
        bool newer = header->version > KNOWN_VERSION;
        return error_set(error, ERROR_INPUT,
                         "the recording has file version %u, %s than version %d, which this "
                         "perfctl reads. %s",
                         header->version, newer ? "newer" : "older", KNOWN_VERSION,
                         newer ? "Upgrade perfctl" : "Record with uftrace 0.13 or later");
    }
    if ((header->features & FEATURE_KERNEL) != 0) {
        return error_set(error, ERROR_INPUT, "kernel traces cannot be read. Record without -k");
    }
    if ((header->features & FEATURE_ESTIMATED_RETURNS) != 0) {
        return error_set(error, ERROR_INPUT,
                         "estimated return times cannot be read. Record without -e");
    }
    return true;
}

static void parse_items(Recording *recording, const char *text)
{
    for (char *rest = arena_text(recording->arena, text), *line;
         (line = recording_next_line(&rest)) != NULL;) {
        char *key = strsep(&line, ":");
        if (line != NULL && !g_str_has_prefix(line, "lines=")) {
            g_hash_table_insert(recording->items, key, line);
        }
    }
}

/* uftrace's spelling: "10us", "1.5ms", "2m", or nanoseconds with no unit. */
static uint64_t parse_time_filter(const char *text)
{
    static const struct {
        const char *start;
        uint64_t ns;
    } units[] = {{"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_SECOND}, {"m", 60000000000}};
    char *unit = NULL;
    double value = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strncasecmp(unit, units[i].start, strlen(units[i].start)) == 0) {
            value *= (double)units[i].ns;
            break;
        }
    }
    return value > 0 && value < 0x1p62 ? (uint64_t)(value + 0.5) : 0;
}

static uint64_t read_time_filter(const Recording *recording)
{
    g_autofree char *options = recording_read_text(recording, "default.opts");
    const char *option = options != NULL ? g_strrstr(options, "-t ") : NULL;
    return option != NULL ? parse_time_filter(option + strlen("-t ")) : 0;
}

Recording *recording_open(Arena *arena, const char *folder, GError **error)
{
    Recording *recording = arena_value(
        arena, Recording, {arena, folder, .items = arena_table(arena, g_str_hash, g_str_equal)});
    g_auto(Fd) fd = recording_open_file(recording, "info");
    g_autoptr(GBytes) info = fd >= 0 ? fd_read_all(fd, MAX_TEXT_FILE) : NULL;
    if (info == NULL) {
        explain_missing_info(folder, error);
        return NULL;
    }
    size_t length = 0;
    const char *data = g_bytes_get_data(info, &length);
    Header header = {0};
    memcpy(&header, data, MIN(length, sizeof header));
    if (!check_header(&header, length, error)) {
        return NULL;
    }
    recording->features = header.features;
    recording->max_depth =
        (header.features & FEATURE_MAX_DEPTH) != 0 ? header.max_depth : DEFAULT_MAX_DEPTH;
    parse_items(recording, data + sizeof header);
    recording->min_time_ns = read_time_filter(recording);
    return recording;
}
