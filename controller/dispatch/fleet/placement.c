#include "dispatch/fleet/placement.h"

#include "base/text/units.h"

static const uint64_t FIRST_PAUSE_NS = 250 * NS_PER_MS;
static const uint64_t LONGEST_PAUSE_NS = 30 * NS_PER_SECOND;

typedef struct {
    const Floor *floor;
    Arena *arena;
    GHashTable *by_name; /* Seat */
    GPtrArray *idle;     /* of Seat */
    uint64_t again_ns;
} Deciding;

typedef struct {
    const QueuedTask *task;
    unsigned hosts_held; /* by its session, if that session's older tasks are placed */
    uint64_t served_at;
} Standing;

typedef struct {
    const QueuedTask *task;
    const Floor *floor;
    const char *const *architectures; /* that will do, ended by NULL; none: any will */
} Demand;

static bool serves(const Seat *seat, HostRole role, const char *const *labels)
{
    if (!seat->host->has_role[role] || !seat->host->takes_tasks || seat->left) {
        return false;
    }
    for (; *labels != NULL; labels++) {
        if (!g_strv_contains(seat->host->labels, *labels)) {
            return false;
        }
    }
    return true;
}

static void add_measurable(GPtrArray *architectures, const Demand *demand, bool only_present)
{
    for (size_t i = 0; i < demand->floor->seat_count; i++) {
        const Seat *seat = &demand->floor->seats[i];
        const char *architecture = seat->host->architecture;
        if (architecture != NULL && (seat->present || !only_present) &&
            serves(seat, HOST_ROLE_MEASURE, demand->task->measure_labels) &&
            !g_ptr_array_find_with_equal_func(architectures, architecture, g_str_equal, NULL)) {
            g_ptr_array_add(architectures, (char *)architecture);
        }
    }
}

/* A session's first task decides its architecture, so it takes one that can be measured. */
static Demand demand_of(const QueuedTask *task, const Floor *floor, Arena *arena)
{
    Demand demand = {task, floor, NULL};
    GPtrArray *architectures = arena_list(arena);
    if (task->pins->architecture != NULL) {
        g_ptr_array_add(architectures, (char *)task->pins->architecture);
    } else {
        add_measurable(architectures, &demand, true);
    }
    if (architectures->len == 0) {
        add_measurable(architectures, &demand, false);
    }
    demand.architectures = (const char *const *)architectures->pdata;
    return demand;
}

static bool has_architecture(const Demand *demand, const Host *host)
{
    return *demand->architectures == NULL ||
           (host->architecture != NULL &&
            g_strv_contains(demand->architectures, host->architecture));
}

/* Builds from two compilers would differ in speed by more than the patch. */
static bool has_toolchain(const Demand *demand, const Host *host)
{
    const Pins *pins = demand->task->pins;
    return demand->task->role != HOST_ROLE_BUILD || pins->build_agent == NULL ||
           g_str_equal(pins->build_agent, host->name) ||
           (pins->toolchain != NULL && g_strcmp0(pins->toolchain, host->toolchain) == 0);
}

/* Whether the agent is connected or idle does not matter here. */
static bool suits(const Demand *demand, const Seat *seat)
{
    return serves(seat, demand->task->role, demand->task->labels) &&
           has_architecture(demand, seat->host) && has_toolchain(demand, seat->host);
}

static bool rules_out_some(const Demand *demand, bool (*test)(const Demand *, const Host *))
{
    for (size_t i = 0; i < demand->floor->seat_count; i++) {
        const Seat *seat = &demand->floor->seats[i];
        if (seat->present && serves(seat, demand->task->role, demand->task->labels) &&
            !test(demand, seat->host)) {
            return true;
        }
    }
    return false;
}

/* "an agent with the role measure and the label pool=quiet". It names the architecture or the
 * compilers only if they rule out a connected agent. */
static const char *describe_demand(const Demand *demand, Arena *arena)
{
    const QueuedTask *task = demand->task;
    GString *text = arena_string(arena);
    g_string_printf(text, "an agent with the role %s", host_role_names[task->role]);
    if (*task->labels != NULL) {
        g_autofree char *labels = g_strjoinv(", ", (char **)task->labels);
        g_string_append_printf(text, " and the label%s %s", task->labels[1] != NULL ? "s" : "",
                               labels);
    }
    if (rules_out_some(demand, has_architecture)) {
        g_autofree char *names = g_strjoinv(" or ", (char **)demand->architectures);
        g_string_append_printf(text, " on %s", names);
    }
    if (rules_out_some(demand, has_toolchain)) {
        g_string_append_printf(text, " that has the same compilers as %s", task->pins->build_agent);
    }
    return text->str;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Needed work first; then the session that holds the fewest hosts; then the one that has gone
 * without for the longest. */
static int compare_standings(const void *first, const void *second)
{
    const Standing *a = first;
    const Standing *b = second;
    return COMPARE(a->task->ahead, b->task->ahead) ?: COMPARE(a->hosts_held, b->hosts_held)
           ?: COMPARE(a->served_at, b->served_at) ?: COMPARE(a->task->id, b->task->id);
}

/* Gives the count from before. */
static unsigned count_up(GHashTable *counts, const char *session)
{
    const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, session));
    g_hash_table_insert(counts, (char *)session, GUINT_TO_POINTER(count + 1));
    return count;
}

/* A session's builds and traces do not cost it its turn on its own measure host. */
static const GArray *in_fair_order(const Floor *floor, Arena *arena)
{
    g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < floor->seat_count; i++) {
        if (floor->seats[i].session != NULL) {
            count_up(held, floor->seats[i].session);
        }
    }
    GArray *order = arena_vector(arena, sizeof(Standing));
    for (guint i = 0; i < floor->tasks->len; i++) {
        const QueuedTask *task = &g_array_index(floor->tasks, QueuedTask, i);
        const uint64_t *served_at = g_hash_table_lookup(floor->served_at, task->session);
        const Standing standing = {task,
                                   (task->role == HOST_ROLE_MEASURE && task->pool == NULL) ||
                                           task->ahead
                                       ? 0
                                       : count_up(held, task->session),
                                   served_at != NULL ? *served_at : 0};
        g_array_append_val(order, standing);
    }
    g_array_sort(order, compare_standings);
    return order;
}

static Seat *seat_named(const Deciding *deciding, const char *name)
{
    return name != NULL ? g_hash_table_lookup(deciding->by_name, name) : NULL;
}

/* Whether `elapsed_ns` is short of `span_ns`. If so, the tasks are looked at again at its end. */
static bool is_within(Deciding *deciding, uint64_t elapsed_ns, uint64_t span_ns)
{
    if (elapsed_ns < span_ns) {
        deciding->again_ns = MIN(deciding->again_ns, span_ns - elapsed_ns);
    }
    return elapsed_ns < span_ns;
}

static bool has_troubled(const Seat *seat, const QueuedTask *task)
{
    return g_strv_contains(task->troubled_agents, seat->host->name);
}

static uint64_t pause_after(unsigned troubles)
{
    return troubles == 0 ? 0 : MIN(FIRST_PAUSE_NS << MIN(troubles - 1, 16U), LONGEST_PAUSE_NS);
}

static bool may_start(Deciding *deciding, const Seat *seat, const QueuedTask *task)
{
    if (task->ahead && task->role != HOST_ROLE_MEASURE) {
        const Seat *measurer = seat_named(deciding, task->pins->measure_agent);
        if (measurer != NULL && g_strcmp0(measurer->host->machine, seat->host->machine) == 0) {
            return false;
        }
    }
    return !has_troubled(seat, task) ||
           !is_within(deciding, task->waited_ns, pause_after(task->troubles));
}

/* A measurement goes where none has for the longest. Other work keeps off the measure hosts. */
static bool is_better(const Seat *a, const Seat *b, const QueuedTask *task)
{
    if (has_troubled(a, task) != has_troubled(b, task)) {
        return has_troubled(b, task);
    }
    if (task->role != HOST_ROLE_MEASURE &&
        a->host->has_role[HOST_ROLE_MEASURE] != b->host->has_role[HOST_ROLE_MEASURE]) {
        return b->host->has_role[HOST_ROLE_MEASURE];
    }
    return a->measured_at < b->measured_at;
}

static Seat *best_idle(Deciding *deciding, const Demand *demand)
{
    const QueuedTask *task = demand->task;
    Seat *best = NULL;
    for (guint i = 0; i < deciding->idle->len; i++) {
        Seat *seat = deciding->idle->pdata[i];
        if (suits(demand, seat) && may_start(deciding, seat, task) &&
            (task->pool == NULL || g_strv_contains(task->pool, seat->host->name)) &&
            (best == NULL || is_better(seat, best, task))) {
            best = seat;
        }
    }
    return best;
}

static bool pin(const QueuedTask *task, const Host *host)
{
    Pins *pins = task->pins;
    const Pins before = *pins;
    pins->architecture = pins->architecture ?: host->architecture;
    if (task->role == HOST_ROLE_MEASURE && pins->measure_agent == NULL) {
        pins->measure_agent = host->name;
    }
    if (task->role == HOST_ROLE_BUILD && pins->build_agent == NULL) {
        pins->build_agent = host->name;
        pins->toolchain = host->toolchain;
    }
    return pins->architecture != before.architecture ||
           pins->measure_agent != before.measure_agent || pins->build_agent != before.build_agent;
}

static Placement give(Deciding *deciding, const QueuedTask *task, Seat *seat)
{
    seat->idle = false;
    seat->session = task->session;
    g_ptr_array_remove(deciding->idle, seat);
    return (Placement){.kind = PLACEMENT_GIVE,
                       .task = task,
                       .seat = (size_t)(seat - deciding->floor->seats),
                       .pins_changed = pin(task, seat->host)};
}

static bool another_can_serve(const Demand *demand, const Seat *pinned)
{
    for (size_t i = 0; i < demand->floor->seat_count; i++) {
        const Seat *seat = &demand->floor->seats[i];
        if (seat != pinned && seat->present && suits(demand, seat)) {
            return true;
        }
    }
    return false;
}

static bool is_gone_for_good(Deciding *deciding, const Demand *demand, const Seat *pinned)
{
    const QueuedTask *task = demand->task;
    const uint64_t give_up_ns = deciding->floor->timeouts->give_up_ns;
    if (pinned == NULL) {
        return true;
    }
    if (g_strcmp0(pinned->session, task->session) == 0) {
        return false;
    }
    return !suits(demand, pinned) ||
           (!pinned->present && !is_within(deciding, pinned->silent_ns, give_up_ns)) ||
           (task->troubles > 0 && !is_within(deciding, task->troubled_ns, give_up_ns));
}

static Placement place_on_measure_host(Deciding *deciding, const Demand *demand)
{
    const QueuedTask *task = demand->task;
    Seat *pinned = seat_named(deciding, task->pins->measure_agent);
    if (is_gone_for_good(deciding, demand, pinned) && another_can_serve(demand, pinned)) {
        return (Placement){.kind = PLACEMENT_LOSE_MEASURE_HOST, .task = task};
    }
    Placement waiting = {.task = task};
    if (pinned == NULL || !suits(demand, pinned)) {
        waiting.waiting_for = describe_demand(demand, deciding->arena);
    } else if (!pinned->present) {
        waiting.waiting_for = arena_printf(
            deciding->arena, "its measure host %s to come back, or after %s of silence for %s",
            pinned->host->name, units_duration(deciding->floor->timeouts->give_up_ns).text,
            describe_demand(demand, deciding->arena));
    } else if (pinned->idle && may_start(deciding, pinned, task)) {
        return give(deciding, task, pinned);
    }
    return waiting;
}

static Placement place(Deciding *deciding, const QueuedTask *task)
{
    const Demand demand = demand_of(task, deciding->floor, deciding->arena);
    if (task->role == HOST_ROLE_MEASURE && task->pins->measure_agent != NULL) {
        const Placement own = place_on_measure_host(deciding, &demand);
        Seat *other =
            own.kind == PLACEMENT_WAIT && task->pool != NULL ? best_idle(deciding, &demand) : NULL;
        return other != NULL ? give(deciding, task, other) : own;
    }
    Seat *preferred = seat_named(deciding, task->preferred_agent);
    if (preferred != NULL && preferred->present && suits(&demand, preferred) &&
        !has_troubled(preferred, task) && may_start(deciding, preferred, task)) {
        if (preferred->idle) {
            return give(deciding, task, preferred);
        }
        if (is_within(deciding, task->waited_ns, task->preferred_for_ns)) {
            return (Placement){.task = task};
        }
    }
    Seat *best = best_idle(deciding, &demand);
    if (best != NULL) {
        return give(deciding, task, best);
    }
    const bool has_turn = task->ahead || another_can_serve(&demand, NULL);
    return (Placement){.task = task,
                       .waiting_for = has_turn ? NULL : describe_demand(&demand, deciding->arena)};
}

const GArray *placement_decide(const Floor *floor, Arena *arena, uint64_t *again_ns)
{
    GHashTable *unpinned = arena_table(arena, g_str_hash, g_str_equal);
    GHashTable *by_name = arena_table(arena, g_str_hash, g_str_equal);
    Deciding deciding = {floor, arena, by_name, arena_list(arena), UINT64_MAX};
    for (size_t i = 0; i < floor->seat_count; i++) {
        g_hash_table_insert(by_name, (char *)floor->seats[i].host->name, &floor->seats[i]);
        if (floor->seats[i].idle) {
            g_ptr_array_add(deciding.idle, &floor->seats[i]);
        }
    }
    GArray *placements = arena_vector(arena, sizeof(Placement));
    const GArray *order = in_fair_order(floor, arena);
    for (guint i = 0; i < order->len; i++) {
        const QueuedTask *task = g_array_index(order, Standing, i).task;
        if (g_hash_table_contains(unpinned, task->session)) {
            continue;
        }
        const Placement placement = place(&deciding, task);
        if (placement.kind == PLACEMENT_LOSE_MEASURE_HOST) {
            g_hash_table_add(unpinned, (char *)task->session);
            deciding.again_ns = 0;
        }
        g_array_append_val(placements, placement);
    }
    *again_ns = deciding.again_ns;
    return placements;
}
