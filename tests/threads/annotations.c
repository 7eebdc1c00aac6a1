/* GLib locks with bare futexes, which ThreadSanitizer cannot see. The linker sends our calls here
 * (see CMakeLists.txt), and each tells the sanitizer what it orders. A GLib lock that is missing
 * here shows as a false report, never as a missed one. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

const char *__tsan_default_suppressions(void);

/* Memory that the libraries hand from thread to thread inside themselves: ZeroMQ's frames, which
 * libsodium decrypts, the links of GLib's queues, a lock that it makes on first use, and a pool
 * that its last thread frees. */
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libzmq.so\n"
           "called_from_lib:libsodium.so\n"
           "race:g_queue_pop_tail\n"
           "race:g_rw_lock_reader_lock\n"
           "race:__wrap_g_thread_pool_free\n";
}

WRAP(g_mutex_lock);
void __wrap_g_mutex_lock(GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(g_mutex_trylock);
gboolean __wrap_g_mutex_trylock(GMutex *mutex)
{
    const gboolean locked = __real_g_mutex_trylock(mutex);
    if (locked) {
        __tsan_acquire(mutex);
    }
    return locked;
}

WRAP(g_mutex_unlock);
void __wrap_g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(g_async_queue_push);
void __wrap_g_async_queue_push(GAsyncQueue *queue, gpointer item)
{
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

WRAP(g_async_queue_try_pop);
gpointer __wrap_g_async_queue_try_pop(GAsyncQueue *queue)
{
    gpointer item = __real_g_async_queue_try_pop(queue);
    if (item != NULL) {
        __tsan_acquire(item);
    }
    return item;
}

WRAP(g_async_queue_push_front);
void __wrap_g_async_queue_push_front(GAsyncQueue *queue, gpointer item)
{
    __tsan_release(item);
    __real_g_async_queue_push_front(queue, item);
}

WRAP(g_async_queue_pop);
gpointer __wrap_g_async_queue_pop(GAsyncQueue *queue)
{
    gpointer item = __real_g_async_queue_pop(queue);
    __tsan_acquire(item);
    return item;
}

typedef struct {
    GFunc work;
    gpointer data;
} PoolWork;

static void work_in_pool(gpointer item, gpointer data)
{
    PoolWork *pool_work = data;
    __tsan_acquire(item);
    pool_work->work(item, pool_work->data);
    __tsan_release(pool_work);
}

WRAP(g_thread_pool_new);
GThreadPool *__wrap_g_thread_pool_new(GFunc work, gpointer data, gint most, gboolean exclusive,
                                      GError **error)
{
    PoolWork *pool_work = g_memdup2(&(PoolWork){work, data}, sizeof(PoolWork));
    return __real_g_thread_pool_new(work_in_pool, pool_work, most, exclusive, error);
}

WRAP(g_thread_pool_push);
gboolean __wrap_g_thread_pool_push(GThreadPool *pool, gpointer item, GError **error)
{
    __tsan_release(item);
    return __real_g_thread_pool_push(pool, item, error);
}

WRAP(g_thread_pool_free);
void __wrap_g_thread_pool_free(GThreadPool *pool, gboolean at_once, gboolean wait)
{
    PoolWork *pool_work = pool->user_data;
    __real_g_thread_pool_free(pool, at_once, wait);
    if (wait) {
        __tsan_acquire(pool_work);
        g_free(pool_work);
    }
}

typedef struct {
    GOnce *once;
    GThreadFunc start;
    gpointer data;
} FirstCall;

static gpointer make_first_call(gpointer data)
{
    const FirstCall *call = data;
    gpointer result = call->start(call->data);
    __tsan_release(call->once);
    return result;
}

WRAP(g_once_impl);
gpointer __wrap_g_once_impl(GOnce *once, GThreadFunc start, gpointer data)
{
    gpointer result = __real_g_once_impl(once, make_first_call, &(FirstCall){once, start, data});
    __tsan_acquire(once);
    return result;
}

WRAP(g_atomic_rc_box_release_full);
static _Thread_local GDestroyNotify clear_box;

static void clear_after_all_owners(gpointer box)
{
    __tsan_acquire(box);
    clear_box(box);
}

void __wrap_g_atomic_rc_box_release_full(gpointer box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, clear_after_all_owners);
}
