/* The rules of a makefile that test or benchmark a program, as text. Nothing is expanded. */
#pragma once

#include <glib.h>

/* The goals of that kind, such as `check` or `bench-large`, that a shell line gives to make. */
GStrv make_rules_goals(const char *line);

/* The words of the rules for `goal`, less the sources, objects and libraries of the program under
 * test, which a refactoring may have to change. "" if there is no such rule. */
char *make_rules_essence(const char *makefile, const char *goal);
