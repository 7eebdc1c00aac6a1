#include "cli/comparing/pairs_csv.h"
#include "fuzz.h"
#include "stats/verdict.h"

#include <math.h>

FUZZ_TARGET(data, size)
{
    g_autofree char *text = g_utf8_make_valid(data, (gssize)size);
    GError *error = NULL;
    g_autoptr(GArray) pairs = pairs_csv_parse(text, &error);
    if (fuzz_check(pairs != NULL, &error)) {
        const Verdict verdict =
            verdict_conclude(&DECISION_DEFAULT, (const Pair *)pairs->data, pairs->len);
        g_assert(!(verdict.gain.low > verdict.gain.estimate) && !isnan(verdict.gain.estimate));
        g_free(verdict_describe(&DECISION_DEFAULT, &verdict));
    }
}
