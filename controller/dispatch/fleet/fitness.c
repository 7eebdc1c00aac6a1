#include "dispatch/fleet/fitness.h"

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
    for (size_t i = 0; i < demand->seat_count; i++) {
        const Seat *seat = &demand->seats[i];
        const char *architecture = seat->host->architecture;
        if (architecture != NULL && (seat->present || !only_present) &&
            serves(seat, HOST_ROLE_MEASURE, demand->task->measure_labels) &&
            !g_ptr_array_find_with_equal_func(architectures, architecture, g_str_equal, NULL)) {
            g_ptr_array_add(architectures, (char *)architecture);
        }
    }
}

Demand fitness_demand(const QueuedTask *task, const Seat *seats, size_t seat_count, Arena *arena)
{
    Demand demand = {task, seats, seat_count, NULL};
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

bool fitness_suits(const Demand *demand, const Seat *seat)
{
    return serves(seat, demand->task->role, demand->task->labels) &&
           has_architecture(demand, seat->host) && has_toolchain(demand, seat->host);
}

static bool rules_out_some(const Demand *demand, bool (*test)(const Demand *, const Host *))
{
    for (size_t i = 0; i < demand->seat_count; i++) {
        const Seat *seat = &demand->seats[i];
        if (seat->present && serves(seat, demand->task->role, demand->task->labels) &&
            !test(demand, seat->host)) {
            return true;
        }
    }
    return false;
}

const char *fitness_describe(const Demand *demand, Arena *arena)
{
    const QueuedTask *task = demand->task;
    GString *text = g_string_new(NULL);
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
    return arena_keep(arena, g_string_free(text, FALSE), g_free);
}
