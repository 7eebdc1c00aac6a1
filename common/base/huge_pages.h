#pragma once

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* For a block from malloc that is about to be filled: if it is large, that then takes far fewer
 * page faults. It advises whole pages, so that realloc can still move them without a copy. */
static inline void huge_pages_advise(void *block)
{
    const size_t size = malloc_usable_size(block);
    if (size >= HUGE_PAGE) {
        const size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
    }
}
