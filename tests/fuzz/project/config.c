#include "project/config/config.h"
#include "fuzz.h"

FUZZ_TARGET(data, size)
{
    GError *error = NULL;
    g_autoptr(ConfigFile) file = config_load(fuzz_file("perfctl.yaml", data, size), &error);
    if (fuzz_check(file != NULL, &error)) {
        g_assert(protobuf_c_message_check(&file->config->base));
    }
}
