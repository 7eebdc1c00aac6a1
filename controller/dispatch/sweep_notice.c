#include "dispatch/sweep_notice.h"

#include "base/text/units.h"

/* An agent that is busy or away for longer misses the order. */
static const uint64_t LIFE_NS = 3600 * NS_PER_SECOND;

void sweep_notice_post(SweepNotice *notice, const Pb__SweepOrder *order)
{
    g_mutex_lock(&notice->mutex);
    notice->order = (Pb__SweepOrder)PB__SWEEP_ORDER__INIT;
    notice->order.id = (uint64_t)g_get_real_time();
    notice->order.older_than_ns = order->older_than_ns;
    notice->order.has_max_bytes = order->has_max_bytes;
    notice->order.max_bytes = order->max_bytes;
    notice->posted_ns = units_now_ns();
    g_mutex_unlock(&notice->mutex);
}

bool sweep_notice_read(SweepNotice *notice, Pb__SweepOrder *order)
{
    g_mutex_lock(&notice->mutex);
    *order = notice->order;
    const bool is_recent = notice->posted_ns != 0 && units_now_ns() - notice->posted_ns < LIFE_NS;
    g_mutex_unlock(&notice->mutex);
    return is_recent;
}
