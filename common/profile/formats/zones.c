#include "profile/formats/zones.h"

typedef struct {
    NodeId node;
    double end;
} OpenZone;

/* By thread and start, and a zone before those inside it. */
static int compare_zones(gconstpointer left, gconstpointer right)
{
    const Zone *a = left;
    const Zone *b = right;
    if (a->tid != b->tid) {
        return (a->tid > b->tid) - (a->tid < b->tid);
    }
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->end < b->end) - (a->end > b->end);
}

static bool holds(const OpenZone *outer, const Zone *zone, double slack_ns)
{
    return outer->end > zone->start && outer->end + slack_ns >= zone->end;
}

bool zones_nest(Profile *profile, GArray *zones, double slack_ns, size_t *overlaps, GError **error)
{
    g_array_sort(zones, compare_zones);
    g_autofree OpenZone *open = g_new(OpenZone, PROFILE_MAX_DEPTH + 1);
    size_t depth = 0;
    for (unsigned i = 0; i < zones->len; i++) {
        const Zone *zone = &g_array_index(zones, Zone, i);
        CallTree *tree = profile_thread(profile, zone->tid, 0)->tree;
        depth = i > 0 && zone[-1].tid == zone->tid ? depth : 0;
        for (; depth > 0 && !holds(&open[depth - 1], zone, slack_ns); depth--) {
            *overlaps += open[depth - 1].end > zone->start + slack_ns;
        }
        const OpenZone parent = depth > 0 ? open[depth - 1] : (OpenZone){NODE_ROOT, zone->end};
        const uint32_t nodes_before = tree->count;
        const NodeId node = call_tree_child(tree, parent.node, zone->function, error);
        if (node == NODE_NONE || !profile_check_size(profile, error) ||
            !profile_count_nodes(profile, tree->count - nodes_before, error)) {
            return false;
        }
        const double end = MIN(zone->end, parent.end);
        tree->nodes[node].calls++;
        tree->nodes[node].self += end - zone->start;
        tree->nodes[parent.node].self = MAX(tree->nodes[parent.node].self - (end - zone->start), 0);
        open[depth++] = (OpenZone){node, end};
    }
    return true;
}
