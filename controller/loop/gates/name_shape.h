/* Whether two names of files can have come from one pattern. */
#pragma once

#include <stdbool.h>

/* As "run-9.log" and "run-412.log" do. */
bool names_differ_in_numbers(const char *a, const char *b);

/* Or in random words, as "tmp.aQx81k" and "tmp.Zb7ppR" do, and "old.log" and "new.log" do not. */
bool names_differ_by_chance(const char *a, const char *b);
