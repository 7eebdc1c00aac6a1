/* The one GError domain. A message names the thing, the cause and the next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PERFCTL_ERROR (perfctl_error_quark())

typedef enum {
    ERROR_FAILED,
    ERROR_INPUT,       /* bad usage or bad input */
    ERROR_UNAVAILABLE, /* the same call may work later */
    ERROR_CANCELED,
    ERROR_LOCKED,   /* another transaction holds what it needs; nothing was done */
    ERROR_NO_SPACE, /* a full disk or quota, here or at a peer */
    ERROR_VERSION,  /* the peer speaks another version of the protocol */
} ErrorKind;

GQuark perfctl_error_quark(void);

/* Both set `error` and yield false, so that a function can `return error_set(...)`.
 * error_set_errno is ERROR_FAILED or ERROR_NO_SPACE, and appends errno's text to the message. */
#define error_set(error, kind, ...)                                                                \
    (g_set_error(error, PERFCTL_ERROR, kind, __VA_ARGS__), error_raised())
#define error_set_errno(error, ...) (error_from_errno(error, __VA_ARGS__), error_raised())

/* Puts context before an error on its way up, and yields false. */
#define error_prefix(error, ...) (g_prefix_error(error, __VA_ARGS__), error_raised())

/* Moves `*cause` into `error`, and yields false. */
#define error_pass_on(error, cause)                                                                \
    (g_propagate_error(error, g_steal_pointer(cause)), error_raised())

/* Errors of other domains are ERROR_FAILED or ERROR_NO_SPACE. */
ErrorKind error_kind(const GError *error);

/* Whether its cause is of a kind that ends, and says nothing of the work that it broke. */
bool error_may_pass(const GError *error);

/* For the macros above: lets the compiler see the false that they yield. */
static inline bool error_raised(void)
{
    return false;
}

void error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
