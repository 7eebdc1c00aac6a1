#include "base/text/rate.h"

#include <math.h>

double rate_figure(const RateUnit *unit, double rate)
{
    const double factor = unit->factor > 0 ? unit->factor : 1;
    return unit->lower_is_better ? factor / rate : factor * rate;
}

const char *rate_unit_name(const RateUnit *unit)
{
    return *unit->name != '\0' || unit->lower_is_better ? unit->name : "TPS";
}

RateText rate_text(const RateUnit *unit, double rate)
{
    const double figure = rate_figure(unit, rate);
    const char *name = isfinite(figure) ? rate_unit_name(unit) : "";
    RateText result;
    g_snprintf(result.text, sizeof result.text, "%s%s%s", units_number(figure).text,
               *name != '\0' ? " " : "", name);
    return result;
}

RateText rate_change(const RateUnit *unit, double before, double after)
{
    RateText result;
    g_snprintf(result.text, sizeof result.text, "%s -> %s",
               *unit->name != '\0' ? rate_text(unit, before).text
                                   : units_number(rate_figure(unit, before)).text,
               rate_text(unit, after).text);
    return result;
}
