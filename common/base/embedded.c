#include "base/embedded.h"

#include <glib.h>

const char *embedded_text(const EmbeddedFile *files, const char *path)
{
    for (; files->path != NULL; files++) {
        if (g_str_equal(files->path, path)) {
            return files->text;
        }
    }
    g_error("%s is not compiled in", path);
}
