/* Private to the uftrace reader: from a recorded address to its function. Maps and symbols are
 * read when first needed. Safe from any thread. */
#pragma once

#include "profile/formats/uftrace/module.h"
#include "profile/formats/uftrace/tasks.h"

typedef struct Resolver Resolver;

/* Borrows both. */
Resolver *resolver_new(const Recording *recording, const Tasks *tasks);
void resolver_free(Resolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolver, resolver_free)

/* Both live as long as the resolver. The symbol, or both, may be NULL. */
typedef struct {
    const Module *module;
    const Symbol *symbol;
} Resolved;

/* What was at `address` in a process at a time. */
Resolved resolver_find(Resolver *resolver, uint32_t pid, uint64_t time, uint64_t address);
