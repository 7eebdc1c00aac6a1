/* Where a comparison goes: to stdout in one format, and to files in any. */
#pragma once

#include "base/command/command.h"
#include "report/comparison/comparison.h"

typedef enum {
    COMPARE_JSON,
    COMPARE_MARKDOWN,
    COMPARE_CSV,
    COMPARE_FORMAT_COUNT,
} CompareFormat;

/* As typed, by CompareFormat. */
typedef struct {
    gboolean printed[COMPARE_FORMAT_COUNT];
    char *paths[COMPARE_FORMAT_COUNT];
} CompareOutput;

/* clang-format off */
#define COMPARE_OUTPUT_OPTIONS(output) \
    OPTION_JSON(&(output)->printed[COMPARE_JSON]), \
    OPTION_FLAG("markdown", &(output)->printed[COMPARE_MARKDOWN], "Print Markdown"), \
    OPTION_FLAG("csv", &(output)->printed[COMPARE_CSV], "Print the pairs, as `verdict` reads them"), \
    OPTION_TEXT("export-json", &(output)->paths[COMPARE_JSON], "Also write JSON here", "F"), \
    OPTION_TEXT("export-markdown", &(output)->paths[COMPARE_MARKDOWN], \
                "Also write Markdown here", "F"), \
    OPTION_TEXT("export-csv", &(output)->paths[COMPARE_CSV], "Also write the pairs here", "F")
/* clang-format on */

/* Call it before measuring, so that a typo costs no time. */
bool compare_output_check(const CompareOutput *output, GError **error);

/* Prints and saves. Sets the invocation's status if a side is over the slowdown limit. */
bool compare_output_write(const CompareOutput *output, const Comparison *comparison,
                          Invocation *invocation, GError **error);
