#include "run/sandbox/interceptor.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With the number of exit_group in the 32-bit programs that each also runs. */
#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#define FOREIGN_EXIT 252
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#define FOREIGN_EXIT 248
#else
#error "add this architecture's audit number"
#endif

/* From Linux 6.6: the waiting thread and ours hand one core to each other, which halves the cost.
 */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
#define WAKE_ON_SAME_CORE 1

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, field)
#define SKIP_IF(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define SKIP_UNLESS_ANY(bits, count) BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, count)
#define SHOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define APPEND(filter, ...)                                                                        \
    g_array_append_vals(filter, (struct sock_filter[]){__VA_ARGS__},                               \
                        G_N_ELEMENTS(((struct sock_filter[]){__VA_ARGS__})))

struct Interceptor {
    GArray *filter;
    CallVisitor visit;
    void *context;
    Fd stop;
    GMutex mutex;         /* guards the visitor and `listeners` */
    GPtrArray *listeners; /* of Listening */
};

typedef struct {
    Interceptor *interceptor;
    Fd listener;
    GThread *thread;
    atomic_bool is_spawned; /* until then the calls are our own, from memory that may be hidden */
} Listening;

/* One spawn. A filter binds only the thread that sets it, and its children. */
typedef struct {
    Interceptor *interceptor;
    const Spawn *spawn;
    GAsyncQueue *filtered; /* gets an item once `listener` is set */
    Fd listener;
    pid_t child;
    GError *error;
} Filtering;

static GArray *compile(const GArray *traps)
{
    GArray *filter = g_array_new(false, false, sizeof(struct sock_filter));
    APPEND(filter, LOAD(offsetof(struct seccomp_data, arch)), SKIP_IF(OWN_ARCHITECTURE, 4),
           LOAD(offsetof(struct seccomp_data, nr)), SKIP_UNLESS(FOREIGN_EXIT, 1), SHOW, ALLOW,
           LOAD(offsetof(struct seccomp_data, nr)));
    for (guint i = 0; i < traps->len; i++) {
        const Trap *trap = &g_array_index(traps, Trap, i);
        if (trap->needs_argument == 0) {
            APPEND(filter, SKIP_UNLESS(trap->number, 1), SHOW);
        } else {
            const size_t argument =
                offsetof(struct seccomp_data, args) + trap->needs_argument * sizeof(uint64_t);
            APPEND(filter, SKIP_UNLESS(trap->number, 4), LOAD(argument),
                   SKIP_UNLESS_ANY(~trap->ignored_bits, 1), SHOW, ALLOW);
        }
    }
    return APPEND(filter, ALLOW);
}

Interceptor *interceptor_new(const GArray *traps, CallVisitor visit, void *context)
{
    Interceptor *interceptor = g_new(Interceptor, 1);
    *interceptor = (Interceptor){compile(traps), visit, context, eventfd(0, EFD_CLOEXEC),
                                 .listeners = g_ptr_array_new_with_free_func(g_free)};
    g_mutex_init(&interceptor->mutex);
    return interceptor;
}

void interceptor_free(Interceptor *interceptor)
{
    eventfd_write(interceptor->stop, 1);
    for (guint i = 0; i < interceptor->listeners->len; i++) {
        g_thread_join(((Listening *)interceptor->listeners->pdata[i])->thread);
    }
    g_ptr_array_unref(interceptor->listeners);
    g_array_unref(interceptor->filter);
    g_mutex_clear(&interceptor->mutex);
    fd_close(&interceptor->stop);
    g_free(interceptor);
}

static void show(Interceptor *interceptor, const struct seccomp_notif *notice)
{
    Call call = {(pid_t)notice->pid, .number = notice->data.arch == OWN_ARCHITECTURE
                                                   ? notice->data.nr
                                                   : CALL_OF_FOREIGNER};
    memcpy(call.arguments, notice->data.args, sizeof call.arguments);
    g_mutex_lock(&interceptor->mutex);
    interceptor->visit(interceptor->context, &call);
    g_mutex_unlock(&interceptor->mutex);
}

static void *listen_to_calls(void *data)
{
    Listening *listening = data;
    g_auto(Fd) listener = listening->listener;
    ioctl(listener, SET_LISTENER_FLAGS, WAKE_ON_SAME_CORE);
    struct pollfd events[] = {{listener, POLLIN, 0}, {listening->interceptor->stop, POLLIN, 0}};
    while (TEMP_FAILURE_RETRY(poll(events, 2, -1)) > 0 && events[1].revents == 0 &&
           (events[0].revents & POLLHUP) == 0) {
        struct seccomp_notif notice = {0};
        if ((events[0].revents & POLLIN) != 0 &&
            ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0) {
            if (listening->is_spawned) {
                show(listening->interceptor, &notice);
            }
            ioctl(
                listener, SECCOMP_IOCTL_NOTIF_SEND,
                &(struct seccomp_notif_resp){notice.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
        }
    }
    return NULL;
}

static Fd set_filter(const GArray *filter, unsigned flags)
{
    const struct sock_fprog program = {(unsigned short)filter->len,
                                       (struct sock_filter *)filter->data};
    return (Fd)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                       SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW | flags,
                       &program);
}

static void *filter_and_spawn(void *data)
{
    Filtering *filtering = data;
    const GArray *filter = filtering->interceptor->filter;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* From Linux 5.19, a signal need not interrupt a call that is being looked at. */
    filtering->listener = set_filter(filter, SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    filtering->listener = filtering->listener >= 0 ? filtering->listener : set_filter(filter, 0);
    g_async_queue_push(filtering->filtered, filtering);
    filtering->child = spawn_start(filtering->spawn, &filtering->error);
    return NULL;
}

pid_t interceptor_spawn(Interceptor *interceptor, const Spawn *spawn, GError **error)
{
    g_autoptr(GAsyncQueue) filtered = g_async_queue_new();
    Filtering filtering = {interceptor, spawn, .filtered = filtered};
    GThread *spawner = g_thread_new("spawner", filter_and_spawn, &filtering);
    g_async_queue_pop(filtered);
    Listening *listening = g_new(Listening, 1);
    *listening = (Listening){interceptor, .listener = filtering.listener};
    listening->thread = g_thread_new("calls", listen_to_calls, listening);
    g_thread_join(spawner);
    listening->is_spawned = true;
    g_mutex_lock(&interceptor->mutex);
    g_ptr_array_add(interceptor->listeners, listening);
    g_mutex_unlock(&interceptor->mutex);
    if (filtering.error != NULL) {
        g_propagate_error(error, filtering.error);
    }
    return filtering.child;
}
