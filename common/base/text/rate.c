#include "base/text/rate.h"

#include <math.h>

bool rate_is_tps(const RateUnit *unit)
{
    return *unit->name == '\0' && !unit->lower_is_better;
}

double rate_figure(const RateUnit *unit, double rate)
{
    const double factor = unit->factor > 0 ? unit->factor : 1;
    return unit->lower_is_better ? factor / rate : factor * rate;
}

RateUnit rate_unit_of(const char *name, double factor, const char *better)
{
    RateUnit unit = {.factor = factor, .lower_is_better = g_strcmp0(better, "lower") == 0};
    const Span kept = span_shorten(span_of(name ?: ""), sizeof unit.name - 1);
    memcpy(unit.name, kept.start, span_length(kept));
    return unit;
}

const char *rate_unit_name(const RateUnit *unit)
{
    return rate_is_tps(unit) ? "TPS" : unit->name;
}

static RateText figure_text(const RateUnit *unit, double figure)
{
    const char *name = isfinite(figure) ? rate_unit_name(unit) : "";
    RateText result;
    g_snprintf(result.text, sizeof result.text, "%s%s%s", units_number(figure).text,
               *name != '\0' ? " " : "", name);
    return result;
}

RateText rate_text(const RateUnit *unit, double rate)
{
    return figure_text(unit, rate_figure(unit, rate));
}

RateText rate_distance(const RateUnit *unit, double from, double to)
{
    return figure_text(unit, fabs(rate_figure(unit, to) - rate_figure(unit, from)));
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
