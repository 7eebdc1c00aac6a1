/* Compiles metric and digest patterns. Errors are ERROR_INPUT. */
#pragma once

#include "base/error.h"

/* The group also takes NaN, infinities and negative numbers, so that a run that ends with one of
 * those fails, rather than giving an earlier match. */
GRegex *pattern_for_metric(const char *pattern, GError **error);

GRegex *pattern_for_digest(const char *pattern, GError **error);
