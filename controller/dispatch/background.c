#include "dispatch/background.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    BackgroundFunction work;
    BackgroundFunction finish;
    void *data;
} Call;

struct Background {
    GThreadPool *pool;
    GAsyncQueue *worked;
    int wake_fd;
    unsigned unfinished;
};

static void work_on(void *item, void *owner)
{
    Call *call = item;
    Background *background = owner;
    call->work(call->data);
    g_async_queue_push(background->worked, call);
    eventfd_write(background->wake_fd, 1);
}

Background *background_new(void)
{
    Background *background = g_new0(Background, 1);
    /* No limit on threads: a slow query or render must not hold up `pause`. */
    background->pool = g_thread_pool_new(work_on, background, -1, FALSE, NULL);
    background->worked = g_async_queue_new();
    background->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return background;
}

void background_free(Background *background)
{
    while (!background_is_idle(background)) {
        poll(&(struct pollfd){.fd = background->wake_fd, .events = POLLIN}, 1, -1);
        background_finish(background);
    }
    g_thread_pool_free(background->pool, FALSE, TRUE);
    g_async_queue_unref(background->worked);
    close(background->wake_fd);
    g_free(background);
}

void background_submit(Background *background, BackgroundFunction work, BackgroundFunction finish,
                       void *data)
{
    background->unfinished++;
    g_thread_pool_push(background->pool, g_memdup2(&(Call){work, finish, data}, sizeof(Call)),
                       NULL);
}

int background_fd(const Background *background)
{
    return background->wake_fd;
}

void background_finish(Background *background)
{
    eventfd_t count = 0;
    eventfd_read(background->wake_fd, &count);
    for (Call *call = NULL; (call = g_async_queue_try_pop(background->worked)) != NULL;
         g_free(call)) {
        background->unfinished--;
        call->finish(call->data);
    }
}

bool background_is_idle(const Background *background)
{
    return background->unfinished == 0;
}
