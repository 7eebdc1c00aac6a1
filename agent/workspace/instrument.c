#include "workspace/instrument.h"

#include "workspace/shims.h"

/* Edits that clang makes to its own command line, however it was called. */
static const char clang_edits[] = "# x-s x-Wl,-s x-fomit-frame-pointer +-Qunused-arguments +-g "
                                  "+-fno-lto +-Xclang +-pg"
#ifdef __x86_64__
                                  " +-Xclang +-mfentry"
#endif
    ;

GStrv instrument_environment(const WorkFolder *work, char *const *env, GError **error)
{
    g_autofree char *folder = g_build_filename(work->folder, "shims", NULL);
    g_autofree char *script = g_build_filename(folder, "shim", NULL);
    const Shims shims = {"shim.sh", folder, "strip", "PERFCTL_SHIMS"};
    GStrv result = shims_install(&shims, env, error);
    if (result == NULL) {
        return NULL;
    }
    result = g_environ_setenv(result, "CCC_OVERRIDE_OPTIONS", clang_edits, true);
    /* A compiler cache must never hand an instrumented object to a measurement build. */
    result = environment_put_first(result, "CCACHE_EXTRAFILES", script);
    return g_environ_setenv(result, "SCCACHE_C_CUSTOM_CACHE_BUSTER", "instrumented", true);
}
