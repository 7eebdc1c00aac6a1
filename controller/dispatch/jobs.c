#include "dispatch/jobs.h"

#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    JobFunction work;
    JobFunction finish;
    void *data;
} Job;

struct Jobs {
    GThreadPool *pool;
    GAsyncQueue *worked;
    int wake_fd;
    unsigned unfinished;
};

static void work_on(void *item, void *owner)
{
    Job *job = item;
    Jobs *jobs = owner;
    job->work(job->data);
    g_async_queue_push(jobs->worked, job);
    eventfd_write(jobs->wake_fd, 1);
}

Jobs *jobs_new(void)
{
    Jobs *jobs = g_new0(Jobs, 1);
    /* No limit on threads: a slow query or render must not hold up `pause`. */
    jobs->pool = g_thread_pool_new(work_on, jobs, -1, FALSE, NULL);
    jobs->worked = g_async_queue_new();
    jobs->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return jobs;
}

void jobs_free(Jobs *jobs)
{
    g_thread_pool_free(jobs->pool, FALSE, TRUE);
    jobs_finish(jobs);
    g_async_queue_unref(jobs->worked);
    close(jobs->wake_fd);
    g_free(jobs);
}

void jobs_submit(Jobs *jobs, JobFunction work, JobFunction finish, void *data)
{
    jobs->unfinished++;
    g_thread_pool_push(jobs->pool, g_memdup2(&(Job){work, finish, data}, sizeof(Job)), NULL);
}

int jobs_fd(const Jobs *jobs)
{
    return jobs->wake_fd;
}

void jobs_finish(Jobs *jobs)
{
    eventfd_t count = 0;
    eventfd_read(jobs->wake_fd, &count);
    for (Job *job = NULL; (job = g_async_queue_try_pop(jobs->worked)) != NULL; g_free(job)) {
        jobs->unfinished--;
        job->finish(job->data);
    }
}

bool jobs_are_idle(const Jobs *jobs)
{
    return jobs->unfinished == 0;
}
