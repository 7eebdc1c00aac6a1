#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "workers.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    WORKERS = 2
};

static pthread_t threads[WORKERS];
static pthread_barrier_t ledger_opened;
static pthread_barrier_t ledger_applied;
static atomic_int next_shard;
static bool stopping;

static __attribute__((noinline)) void shard_apply(Shard *shard)
{
    batch_order_by_fee(&shard->batch);
    signatures_verify(&shard->batch);
    accounts_find(shard->accounts, &shard->batch);
    payments_apply(shard);
    shard->journal_hash = journal_checksum(&shard->batch, shard->journal_hash);
}

static void *worker_run(void *argument)
{
    Shard *shards = argument;
    pthread_setname_np(pthread_self(), "apply worker");
    for (;;) {
        pthread_barrier_wait(&ledger_opened);
        if (stopping) {
            return NULL;
        }
        for (int shard = next_shard++; shard < SHARDS; shard = next_shard++) {
            shard_apply(&shards[shard]);
        }
        pthread_barrier_wait(&ledger_applied);
    }
}

void workers_start(Shard *shards)
{
    pthread_barrier_init(&ledger_opened, NULL, WORKERS + 1);
    pthread_barrier_init(&ledger_applied, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&threads[i], NULL, worker_run, shards) != 0) {
            errx(1, "cannot start a worker");
        }
    }
}

void workers_apply_ledger(void)
{
    next_shard = 0;
    pthread_barrier_wait(&ledger_opened);
    pthread_barrier_wait(&ledger_applied);
}

void workers_stop(void)
{
    stopping = true;
    pthread_barrier_wait(&ledger_opened);
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
    }
}
