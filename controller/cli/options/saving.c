#include "cli/options/saving.h"

#include "base/files.h"
#include "base/log.h"

bool save_text(const char *path, const GString *content, GError **error)
{
    if (!files_write_output(path, content, error)) {
        return false;
    }
    if (!g_str_equal(path, "-")) {
        log_info("Wrote %s", path);
    }
    return true;
}

bool save_blob(const char *path, Client *client, const char *blob, GError **error)
{
    g_autoptr(GBytes) bytes = client_fetch(client, blob, error);
    if (bytes == NULL) {
        return false;
    }
    g_autoptr(GString) content =
        g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    return save_text(path, content, error);
}
