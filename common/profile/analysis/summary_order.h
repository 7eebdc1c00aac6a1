/* Private to summaries: their order, the largest first. Ties go by self weight, and last by name.
 */
#pragma once

#include "profile/analysis/summary.h"

void summary_sort_functions(Summary *summary, SummaryOrder order);
void summary_sort_categories(Summary *summary, SummaryOrder order);
