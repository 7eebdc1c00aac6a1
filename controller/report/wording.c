#include "report/wording.h"

#include <math.h>

Formatted wording_amount(double amount)
{
    return amount == floor(amount) && amount >= 0 && amount < 0x1p63 ? units_count((uint64_t)amount)
                                                                     : units_number(amount);
}

Formatted wording_count(uint64_t count, const char *one, const char *many)
{
    Formatted text;
    g_snprintf(text.text, sizeof text.text, "%s %s", units_count(count).text,
               count == 1 ? one : many);
    return text;
}

Formatted wording_duration(double ns)
{
    return ns == 0 ? units_count(0) : units_duration(ns);
}
