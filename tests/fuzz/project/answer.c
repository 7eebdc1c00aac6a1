/* A proposer's answer file. */
#include "project/proposer/answer.h"
#include "fuzz.h"

FUZZ_TARGET(data, size)
{
    g_autoptr(Arena) arena = arena_new();
    const Answer answer = answer_parse(arena, data, size);
    g_assert(answer.patch.detail == NULL || g_utf8_validate(answer.patch.detail, -1, NULL));
    for (guint i = 0; i < answer.ideas->len; i++) {
        g_assert(*((const Pb__Idea *)answer.ideas->pdata[i])->title != '\0');
    }
}
