/* Function names: demangling, normalizing, and matching what people type.
 * Returned strings are the caller's. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* C++ and Rust (legacy and v0) symbols, without parameters or hashes. Any other text comes back
 * as it is, so `f` and `i` never turn into types. */
char *name_demangle(const char *symbol);

/* A demangled name without what differs between builds or tools: clone suffixes (.constprop.0,
 * .isra.0, .part.0, .cold, .llvm.N), Rust hashes, symbol versions, ABI tags and parameters. */
char *name_normalize(const char *name);

/* A normalized name as a plain path, without generic arguments: `Map<int>::get` gives `Map::get`,
 * and `<app::Tx as core::fmt::Debug>::fmt` gives `app::Tx::fmt`. */
char *name_path(const char *normalized);

/* What follows the first "::" or "." of such a path, or NULL. */
const char *name_next_part(const char *path);

/* Whether `wanted` names the function: in full, by the end of its path (`call` or `Host::call`
 * for `vm::Host<T>::call`), or as a glob with * and ?. A function's closures go by its name too. */
bool name_matches(const char *wanted, const char *normalized);

/* Whether any of a list that ends with NULL does. */
bool name_matches_any(const char *const *wanted, const char *normalized);
