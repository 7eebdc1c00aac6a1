/* Several measure hosts of one kind share a comparison's pairs. Each pair stays on one host, so its
 * ratio holds wherever it ran. The session waits for all shares, which count in the order in which
 * they were ordered: how fast a host was cannot decide which pairs the verdict sees. */
#include "loop/stages.h"

#include <math.h>

/* A shorter share is not worth a task. */
static const double SHORTEST_SHARE_NS = 1e9;
/* The session's own host measures alone for so long before it asks again. */
static const double SLICE_ALONE_NS = 2e9;

/* Runs that reach a server outside might all reach the same one, and disturb each other. */
bool pool_may_share(const Session *session, const Work *work)
{
    const Pb__Sandbox *sandbox = session->rules.sandbox;
    const Pb__Needs *needs = work_needs(session, work);
    const bool keeps_to_itself = sandbox != NULL && sandbox->has_network
                                     ? !sandbox->network
                                     : needs != NULL && !needs->network && needs->n_sockets == 0;
    return session->measure_hosts > 1 && keeps_to_itself && !(sandbox != NULL && sandbox->off);
}

static double pair_ns(const Work *work)
{
    const guint last = work->pairs->len - 1;
    return g_array_index(work->runs[SIDE_BASELINE], ClockRun, last).wall_ns +
           g_array_index(work->runs[SIDE_CANDIDATE], ClockRun, last).wall_ns;
}

/* A verdict may come at any pair, so the pairs at most double before the next look. */
static unsigned pairs_to_share(const Session *session, const Work *work, const Plan *plan)
{
    const unsigned count = work->pairs->len;
    const unsigned fewest = plan->until_verdict ? verdict_fewest_pairs(&plan->decision) : G_MAXUINT;
    const unsigned wanted = MAX(fewest - MIN(fewest, count), MAX(count, session->measure_hosts));
    return MIN(wanted, plan->max_rounds);
}

static Step share_of(const Session *session, Step order, unsigned first, unsigned count)
{
    order.announcement = first == 0 ? order.announcement : NULL;
    order.plan.pooled = true;
    order.plan.max_rounds = count;
    if (order.plan.layouts != NULL) {
        order.plan.layouts =
            arena_keep(session->arena, g_memdup2(order.plan.layouts, sizeof(Pb__Layouts)), g_free);
        order.plan.layouts->used += first;
    }
    return order;
}

Step pool_spread(const Session *session, Step order)
{
    const bool compares = order.purpose == PURPOSE_COMPARE || order.purpose == PURPOSE_RECHECK ||
                          order.purpose == PURPOSE_FINAL;
    if (order.kind != STEP_ORDER || !compares || session->measure_hosts == 1 ||
        (session->kind != SESSION_OPTIMIZE && session->kind != SESSION_COMPARE)) {
        return order;
    }
    const Work *work = session_work(session, order.revision, order.purpose, order.workload);
    const bool has_begun = work->pairs->len > 0; /* and so knows how to run its pairs */
    if (has_begun && !pool_may_share(session, work)) {
        return order;
    }
    const unsigned pairs = has_begun ? pairs_to_share(session, work, &order.plan) : 0;
    const double worth = has_begun ? floor(pairs * pair_ns(work) / SHORTEST_SHARE_NS) : 0;
    const unsigned shares = (unsigned)fmin(worth, MIN(pairs, session->measure_hosts));
    if (shares < 2) {
        order.plan.slice_ns = MIN(order.plan.slice_ns, (uint64_t)SLICE_ALONE_NS);
        return order;
    }
    Step orders = STAGE_OVER;
    for (unsigned i = 0; i < shares; i++) {
        const unsigned first = i * pairs / shares;
        orders = work_order_together(
            session, orders, share_of(session, order, first, (i + 1) * pairs / shares - first));
    }
    return orders;
}
