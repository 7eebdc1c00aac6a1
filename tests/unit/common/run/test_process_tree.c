#include "unit.h"

#include "run/process/process_tree.h"
#include "run/process/procfs.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 60,
};

static void *linger(void *unused)
{
    sleep(PATIENCE_SECONDS);
    _exit(0);
    return unused;
}

static bool first_thread_has_left(pid_t process)
{
    g_autofree char *status = procfs_text(process, process, "stat");
    return strstr(status, ") Z ") != NULL;
}

TEST(a_process_lives_as_long_as_any_of_its_threads)
{
    const pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, linger, NULL);
        syscall(SYS_exit, 0);
    }
    assert_true(child > 0);
    for (int ms = 0; ms < PATIENCE_SECONDS * 1000 && !first_thread_has_left(child); ms++) {
        g_usleep(1000);
    }
    assert_true(first_thread_has_left(child));
    assert_int_equal(process_tree_parent(child), getpid());
    g_autoptr(GArray) descendants = procfs_descendants(getpid());
    assert_int_equal(descendants->len, 1);

    kill(child, SIGKILL);
    siginfo_t end;
    assert_int_equal(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT), 0);
    assert_int_equal(process_tree_parent(child), 0);
    waitpid(child, NULL, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_lives_as_long_as_any_of_its_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
