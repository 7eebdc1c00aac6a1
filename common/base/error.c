#include "base/error.h"

#include <errno.h>

GQuark perfctl_error_quark(void)
{
    return g_quark_from_static_string("perfctl");
}

ErrorKind error_kind(const GError *error)
{
    return error->domain == PERFCTL_ERROR ? (ErrorKind)error->code : ERROR_FAILED;
}

void error_from_errno(GError **error, const char *format, ...)
{
    const int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, PERFCTL_ERROR, ERROR_FAILED, "%s: %s", what, g_strerror(cause));
    errno = cause;
}
