#include "profile/analysis/summary_order.h"

#include <string.h>

static double sort_key(const FunctionSummary *function, SummaryOrder order)
{
    switch (order) {
    case SUMMARY_BY_TOTAL:
        return function->total;
    case SUMMARY_BY_CALLS:
        return (double)function->calls;
    case SUMMARY_BY_SAMPLES:
        return shares_best(&function->share);
    default:
        return function->self;
    }
}

static int descending(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_functions(gconstpointer left, gconstpointer right, gpointer order)
{
    const FunctionSummary *a = *(const FunctionSummary *const *)left;
    const FunctionSummary *b = *(const FunctionSummary *const *)right;
    int sign = descending(sort_key(a, GPOINTER_TO_INT(order)), sort_key(b, GPOINTER_TO_INT(order)));
    sign = sign != 0 ? sign : descending(a->self, b->self);
    sign = sign != 0 ? sign : descending(a->total, b->total);
    return sign != 0 ? sign : strcmp(a->name, b->name);
}

static int compare_categories(gconstpointer left, gconstpointer right, gpointer order)
{
    const CategorySummary *a = *(const CategorySummary *const *)left;
    const CategorySummary *b = *(const CategorySummary *const *)right;
    int sign = GPOINTER_TO_INT(order) == SUMMARY_BY_SAMPLES
                   ? descending(shares_best(&a->share), shares_best(&b->share))
                   : 0;
    sign = sign != 0 ? sign : descending(a->self, b->self);
    return sign != 0 ? sign : strcmp(a->name, b->name);
}

void summary_sort_functions(Summary *summary, SummaryOrder order)
{
    g_ptr_array_sort_with_data(summary->functions, compare_functions, GINT_TO_POINTER(order));
}

void summary_sort_categories(Summary *summary, SummaryOrder order)
{
    g_ptr_array_sort_with_data(summary->categories, compare_categories, GINT_TO_POINTER(order));
}
