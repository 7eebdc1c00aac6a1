#include "unit.h"

#include "base/process.h"
#include "base/text/units.h"
#include "dispatch/fleet/placement.h"

enum {
    MOST = 8,
};

static const Timeouts TIMEOUTS = {40 * NS_PER_SECOND, 300 * NS_PER_SECOND};

static struct {
    Arena *arena;
    Host hosts[MOST];
    Seat seats[MOST];
    size_t count;
    GArray *tasks;
    GHashTable *served_at;
    Pins pins[2]; /* of the sessions "a" and "b" */
    uint64_t again_ns;
} room;

static int clear_room(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&room.arena, arena_free);
    memset(&room, 0, sizeof room);
    return 0;
}

static int open_room(void **state G_GNUC_UNUSED)
{
    room.arena = arena_new();
    room.tasks = arena_keep(room.arena, g_array_sized_new(false, false, sizeof(QueuedTask), MOST),
                            (GDestroyNotify)g_array_unref);
    room.served_at = arena_keep(room.arena, g_hash_table_new(g_str_hash, g_str_equal),
                                (GDestroyNotify)g_hash_table_unref);
    return 0;
}

static const char *const no_texts[] = {NULL};

/* An idle one, which the caller may change. */
static size_t add_agent(const char *name, HostRole role)
{
    Host *host = &room.hosts[room.count];
    *host = (Host){.name = name,
                   .labels = no_texts,
                   .takes_tasks = true,
                   .architecture = "x86_64",
                   .toolchain = "gcc 12",
                   .machine = name};
    host->has_role[role] = true;
    room.seats[room.count] = (Seat){.host = host, .present = true, .idle = true};
    return room.count++;
}

static QueuedTask *add_task(const char *session, HostRole role)
{
    const QueuedTask task = {.id = room.tasks->len + 1,
                             .session = session,
                             .pins = &room.pins[*session - 'a'],
                             .role = role,
                             .labels = no_texts,
                             .measure_labels = no_texts,
                             .troubled_agents = no_texts};
    g_array_append_val(room.tasks, task);
    return &g_array_index(room.tasks, QueuedTask, room.tasks->len - 1);
}

/* What would become of each task, in the order decided. It changes nothing but the pins. */
static const char *decide(void)
{
    Seat seats[MOST];
    memcpy(seats, room.seats, sizeof seats);
    const Floor floor = {room.tasks, seats, room.count, room.served_at, &TIMEOUTS};
    const GArray *placements = placement_decide(&floor, room.arena, &room.again_ns);
    GPtrArray *lines = arena_list(room.arena);
    for (guint i = 0; i < placements->len; i++) {
        const Placement *placement = &g_array_index(placements, Placement, i);
        const char *what = placement->kind == PLACEMENT_GIVE   ? room.hosts[placement->seat].name
                           : placement->kind != PLACEMENT_WAIT ? "another host"
                                                               : placement->waiting_for ?: "later";
        g_ptr_array_add(lines, arena_printf(room.arena, "%d: %s", (int)placement->task->id, what));
    }
    return arena_keep(room.arena, g_strjoinv("; ", (char **)lines->pdata), g_free);
}

TEST(a_task_needs_its_role_and_all_its_labels)
{
    add_agent("builder", HOST_ROLE_BUILD);
    const size_t bench = add_agent("bench", HOST_ROLE_MEASURE);
    room.hosts[bench].labels = ARGV("pool=quiet");
    add_task("a", HOST_ROLE_TRACE);
    add_task("b", HOST_ROLE_MEASURE)->labels = ARGV("pool=quiet", "rack=7");
    assert_string_equal(decide(), "1: an agent with the role trace; 2: an agent with the role "
                                  "measure and the labels pool=quiet, rack=7");
    room.hosts[bench].labels = ARGV("rack=7", "smt=off", "pool=quiet");
    assert_contains(decide(), "2: bench");
}

TEST(a_session_builds_for_an_architecture_that_it_can_measure_and_keeps_it)
{
    add_agent("intel", HOST_ROLE_BUILD);
    add_agent("loud", HOST_ROLE_MEASURE);
    const size_t quiet = add_agent("quiet", HOST_ROLE_MEASURE);
    room.hosts[quiet].architecture = "aarch64";
    room.hosts[quiet].labels = add_task("a", HOST_ROLE_BUILD)->measure_labels = ARGV("pool=quiet");
    assert_string_equal(decide(), "1: an agent with the role build on aarch64");
    room.hosts[add_agent("arm", HOST_ROLE_BUILD)].architecture = "aarch64";
    assert_string_equal(decide(), "1: arm");
    add_agent("tracer", HOST_ROLE_TRACE);
    add_task("a", HOST_ROLE_TRACE);
    assert_contains(decide(), "2: an agent with the role trace on aarch64");
}

TEST(all_builds_of_a_session_come_from_one_toolchain)
{
    const size_t first = add_agent("first", HOST_ROLE_BUILD);
    room.hosts[add_agent("newer", HOST_ROLE_BUILD)].toolchain = "gcc 14";
    add_task("a", HOST_ROLE_BUILD);
    assert_string_equal(decide(), "1: first");
    room.seats[first].present = room.seats[first].idle = false;
    assert_contains(decide(), "role build that has the same compilers as first");
    add_agent("alike", HOST_ROLE_BUILD);
    assert_string_equal(decide(), "1: alike");
}

TEST(sessions_share_hosts_fairly)
{
    add_agent("one", HOST_ROLE_BUILD);
    add_agent("two", HOST_ROLE_BUILD);
    add_task("a", HOST_ROLE_BUILD);
    add_task("a", HOST_ROLE_BUILD);
    add_task("b", HOST_ROLE_BUILD)->ahead = true;
    add_task("b", HOST_ROLE_BUILD);
    g_hash_table_insert(room.served_at, "a", &(uint64_t){5});
    assert_string_equal(decide(), "4: one; 1: two; 2: later; 3: later");
    room.seats[0] = (Seat){.host = &room.hosts[0], .present = true, .session = "b"};
    assert_contains(decide(), "1: two");
}

TEST(a_build_waits_for_its_parents_state_only_as_long_as_that_saves)
{
    add_agent("cold", HOST_ROLE_BUILD);
    const size_t warm = add_agent("warm", HOST_ROLE_BUILD);
    QueuedTask *task = add_task("a", HOST_ROLE_BUILD);
    task->preferred_agent = "warm";
    task->preferred_for_ns = 60 * NS_PER_SECOND;
    task->waited_ns = 50 * NS_PER_SECOND;
    assert_string_equal(decide(), "1: warm");
    room.seats[warm].idle = false;
    assert_string_equal(decide(), "1: later");
    assert_int_equal(room.again_ns, 10 * NS_PER_SECOND);
    task->waited_ns += room.again_ns;
    assert_string_equal(decide(), "1: cold");
}

TEST(work_ahead_keeps_off_the_sessions_measure_machine)
{
    add_agent("bench", HOST_ROLE_MEASURE);
    room.hosts[add_agent("beside", HOST_ROLE_BUILD)].machine = "bench";
    room.pins[0].measure_agent = "bench";
    QueuedTask *task = add_task("a", HOST_ROLE_BUILD);
    task->ahead = true;
    assert_string_equal(decide(), "1: later");
    task->ahead = false;
    assert_string_equal(decide(), "1: beside");
}

TEST(a_session_leaves_its_measure_host_only_if_that_is_gone_and_another_can_serve)
{
    Seat *own = &room.seats[add_agent("own", HOST_ROLE_MEASURE)];
    add_task("a", HOST_ROLE_MEASURE);
    assert_string_equal(decide(), "1: own");
    Seat *other = &room.seats[add_agent("other", HOST_ROLE_MEASURE)];
    own->idle = false;
    assert_string_equal(decide(), "1: later");
    own->present = false;
    own->silent_ns = TIMEOUTS.give_up_ns - 1;
    assert_contains(decide(), "its measure host own to come back");
    own->silent_ns++;
    assert_string_equal(decide(), "1: another host");
    other->present = other->idle = false;
    assert_contains(decide(), "its measure host own to come back");

    other->present = true;
    *own = (Seat){.host = own->host, .left = true};
    assert_string_equal(decide(), "1: another host");
    *own = (Seat){.host = own->host, .present = true, .idle = true};
    room.hosts[0].takes_tasks = false;
    assert_string_equal(decide(), "1: another host");
}

TEST(trouble_sends_a_task_elsewhere_or_makes_it_pause)
{
    add_agent("full", HOST_ROLE_BUILD);
    QueuedTask *task = add_task("a", HOST_ROLE_BUILD);
    task->preferred_agent = "full";
    task->troubled_agents = ARGV("full");
    task->troubles = 100;
    assert_string_equal(decide(), "1: later");
    assert_int_equal(room.again_ns, 30 * NS_PER_SECOND);
    task->waited_ns = room.again_ns;
    assert_string_equal(decide(), "1: full");
    add_agent("roomy", HOST_ROLE_BUILD);
    assert_string_equal(decide(), "1: roomy");
}

#define room_test(name) cmocka_unit_test_setup_teardown(name, open_room, clear_room)

int main(void)
{
    const struct CMUnitTest tests[] = {
        room_test(a_task_needs_its_role_and_all_its_labels),
        room_test(a_session_builds_for_an_architecture_that_it_can_measure_and_keeps_it),
        room_test(all_builds_of_a_session_come_from_one_toolchain),
        room_test(sessions_share_hosts_fairly),
        room_test(a_build_waits_for_its_parents_state_only_as_long_as_that_saves),
        room_test(work_ahead_keeps_off_the_sessions_measure_machine),
        room_test(a_session_leaves_its_measure_host_only_if_that_is_gone_and_another_can_serve),
        room_test(trouble_sends_a_task_elsewhere_or_makes_it_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
