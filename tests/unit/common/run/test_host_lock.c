#include "base/files.h"
#include "base/text/units.h"
#include "run/host_lock.h"
#include "unit.h"

#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534,
};

static int use_private_lock(void **state)
{
    *state = scratch_new(g_get_tmp_dir(), NULL);
    return *state != NULL && g_setenv("PERFCTL_HOST_LOCK", *state, TRUE) ? 0 : -1;
}

static int remove_private_lock(void **state)
{
    scratch_free(*state);
    return 0;
}

static bool is_free(HostLockMode mode)
{
    g_autoptr(HostLock) lock = host_lock_try(mode, NULL);
    return lock != NULL;
}

static void wait_until_sharers_are_held_back(void)
{
    const uint64_t deadline = units_now_ns() + 60 * NS_PER_SECOND;
    while (is_free(HOST_LOCK_SHARED)) {
        assert_true(units_now_ns() < deadline);
        g_usleep(1000);
    }
}

static void *take_exclusively(void *cancel_fd)
{
    return host_lock_take(HOST_LOCK_EXCLUSIVE, GPOINTER_TO_INT(cancel_fd), NULL);
}

TEST(sharers_share_and_a_measurer_is_alone)
{
    HostLock *lock = host_lock_take(HOST_LOCK_SHARED, -1, NULL);
    assert_true(is_free(HOST_LOCK_SHARED));
    assert_false(is_free(HOST_LOCK_EXCLUSIVE));
    host_lock_release(lock);
    lock = host_lock_take(HOST_LOCK_EXCLUSIVE, -1, NULL);
    assert_false(is_free(HOST_LOCK_SHARED));
    assert_false(is_free(HOST_LOCK_EXCLUSIVE));
    host_lock_release(lock);
    assert_true(is_free(HOST_LOCK_EXCLUSIVE));
}

TEST(a_waiting_measurer_holds_back_new_sharers)
{
    HostLock *sharer = host_lock_take(HOST_LOCK_SHARED, -1, NULL);
    GThread *measurer = g_thread_new("measurer", take_exclusively, GINT_TO_POINTER(-1));
    wait_until_sharers_are_held_back();
    host_lock_release(sharer);
    g_autoptr(HostLock) lock = g_thread_join(measurer);
    assert_non_null(lock);
}

TEST(a_canceled_waiter_leaves_nothing_held)
{
    g_autoptr(HostLock) sharer = host_lock_take(HOST_LOCK_SHARED, -1, NULL);
    g_auto(Fd) cancel = eventfd(0, EFD_CLOEXEC);
    GThread *measurer = g_thread_new("measurer", take_exclusively, GINT_TO_POINTER(cancel));
    wait_until_sharers_are_held_back();
    eventfd_write(cancel, 1);
    assert_null(g_thread_join(measurer));
    assert_true(is_free(HOST_LOCK_SHARED));
    g_autoptr(GError) error = NULL;
    assert_null(host_lock_take(HOST_LOCK_EXCLUSIVE, cancel, &error));
    assert_int_equal(error_kind(error), ERROR_CANCELED);
}

/* The holder starts a child, which lives until `lifeline` closes. */
static void hold_with_a_child(int lifeline[2], int ready)
{
    close(lifeline[1]);
    dup2(lifeline[0], STDIN_FILENO);
    pid_t child = 0;
    if (host_lock_take(HOST_LOCK_EXCLUSIVE, -1, NULL) != NULL &&
        posix_spawnp(&child, "cat", NULL, NULL, (char *[]){"cat", NULL}, environ) == 0) {
        eventfd_write(ready, 1);
        pause();
    }
    _exit(1);
}

TEST(a_killed_holder_lets_go_though_its_child_lives)
{
    int lifeline[2];
    assert_int_equal(pipe(lifeline), 0);
    g_auto(Fd) ready = eventfd(0, EFD_CLOEXEC);
    const pid_t holder = fork();
    if (holder == 0) {
        hold_with_a_child(lifeline, ready);
    }
    eventfd_read(ready, &(eventfd_t){0});
    assert_false(is_free(HOST_LOCK_SHARED));
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    host_lock_release(host_lock_take(HOST_LOCK_EXCLUSIVE, -1, NULL));
    close(lifeline[0]);
    close(lifeline[1]);
}

TEST(another_user_meets_the_same_lock)
{
    if (geteuid() != 0) {
        skip();
    }
    assert_int_equal(chmod(*state, 01777), 0);
    const mode_t mask = umask(077);
    g_autoptr(HostLock) lock = host_lock_take(HOST_LOCK_SHARED, -1, NULL);
    umask(mask);
    const pid_t other = fork();
    if (other == 0) {
        _exit(setuid(NOBODY) == 0 && is_free(HOST_LOCK_SHARED) && !is_free(HOST_LOCK_EXCLUSIVE)
                  ? 0
                  : 1);
    }
    int status = -1;
    waitpid(other, &status, 0);
    assert_int_equal(status, 0);
}

TEST(a_lock_that_cannot_be_made_says_what_to_do)
{
    g_setenv("PERFCTL_HOST_LOCK", "/dev/null/lock", TRUE);
    g_autoptr(GError) error = NULL;
    assert_null(host_lock_take(HOST_LOCK_SHARED, -1, &error));
    assert_contains(error->message, "set PERFCTL_HOST_LOCK");
}

#define lock_test(name) cmocka_unit_test_setup_teardown(name, use_private_lock, remove_private_lock)

int main(void)
{
    const struct CMUnitTest tests[] = {
        lock_test(sharers_share_and_a_measurer_is_alone),
        lock_test(a_waiting_measurer_holds_back_new_sharers),
        lock_test(a_canceled_waiter_leaves_nothing_held),
        lock_test(a_killed_holder_lets_go_though_its_child_lives),
        lock_test(another_user_meets_the_same_lock),
        lock_test(a_lock_that_cannot_be_made_says_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
