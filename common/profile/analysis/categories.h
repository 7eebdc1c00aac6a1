/* Sorts functions into categories. The first of these that fits wins:
 *   1. the user's categories, in order;
 *   2. built-in ones, such as Allocation and Locks;
 *   3. the function's namespace, crate, source file or library. Where one of those would hold
 *      nearly everything, as in a program of one file, it is split by the functions' names. */
#pragma once

#include "profile/profile.h"

#include <stdbool.h>

#define ALLOCATION_CATEGORY "Allocation"

/* The user's categories. Wherever they are asked for, NULL means none. */
typedef struct Categories Categories;

Categories *categories_new(void);
void categories_free(Categories *categories);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Categories, categories_free)

/* Adds one pattern, as name_matches takes it, after those already there. Copies both strings. */
void categories_add(Categories *categories, const char *name, const char *pattern);

/* The category of each of a finished profile's functions, by FunctionId. Free with g_strfreev. */
GStrv categories_assign(const Categories *categories, const Profile *profile);

/* As categories_assign, for any functions with their self weights. */
GStrv categories_assign_each(const Categories *categories, const Function *const *functions,
                             const double *weights, size_t count);

/* Whether it belongs to the system or to a language's standard library, and not to the user. */
bool function_is_library(const Function *function);

/* The user's category of a function; NULL if no pattern fits. */
const char *user_category(const Categories *categories, const Function *function);

/* The built-in category of a function of a library or the kernel; NULL if none fits. */
const char *library_category(const Function *function);

/* For categories.c: the built-in category of a function; NULL if none fits. `path` is what
 * name_path makes of `normalized`, or the end of that. */
const char *builtin_category(const char *normalized, const char *path, bool is_library);
