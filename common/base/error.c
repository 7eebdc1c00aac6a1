#include "base/error.h"

#include <errno.h>

GQuark perfctl_error_quark(void)
{
    return g_quark_from_static_string("perfctl");
}

ErrorKind error_kind(const GError *error)
{
    if (error->domain == PERFCTL_ERROR) {
        return (ErrorKind)error->code;
    }
    return g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC) ? ERROR_NO_SPACE : ERROR_FAILED;
}

bool error_may_pass(const GError *error)
{
    const ErrorKind kind = error_kind(error);
    return kind == ERROR_UNAVAILABLE || kind == ERROR_LOCKED || kind == ERROR_NO_SPACE;
}

void error_from_errno(GError **error, const char *format, ...)
{
    const int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const ErrorKind kind = cause == ENOSPC || cause == EDQUOT ? ERROR_NO_SPACE : ERROR_FAILED;
    g_set_error(error, PERFCTL_ERROR, kind, "%s: %s", what, g_strerror(cause));
    errno = cause;
}
