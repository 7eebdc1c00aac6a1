#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "archive.h"

#include <err.h>
#include <pthread.h>
#include <semaphore.h>

/* Accounts sorted by id. */
typedef struct {
    Account accounts[SHARDS * SHARD_ACCOUNTS];
    size_t count;
} Bucket;

static pthread_t merger;
static sem_t changes_free;
static sem_t changes_ready;
static Bucket changes;
static bool finishing;
static uint64_t history_hash;

static __attribute__((noinline)) void archive_merge(const Bucket *old, Bucket *merged)
{
    size_t kept = 0;
    size_t count = 0;
    for (size_t i = 0; i < changes.count; i++) {
        uint64_t id = changes.accounts[i].id;
        for (; kept < old->count && old->accounts[kept].id <= id; kept++) {
            if (old->accounts[kept].id != id) {
                merged->accounts[count++] = old->accounts[kept];
            }
        }
        merged->accounts[count++] = changes.accounts[i];
    }
    while (kept < old->count) {
        merged->accounts[count++] = old->accounts[kept++];
    }
    merged->count = count;
}

static __attribute__((noinline)) void archive_hash(const Bucket *bucket)
{
    for (size_t i = 0; i < bucket->count; i++) {
        history_hash = hash_add(history_hash, bucket->accounts[i].id);
        history_hash = hash_add(history_hash, bucket->accounts[i].balance);
    }
}

static void *merger_run(void *unused)
{
    static Bucket buckets[2];
    pthread_setname_np(pthread_self(), "merger");
    for (int old = 0;; old = !old) {
        sem_wait(&changes_ready);
        if (finishing) {
            return unused;
        }
        archive_merge(&buckets[old], &buckets[!old]);
        sem_post(&changes_free);
        archive_hash(&buckets[!old]);
    }
}

void archive_start(void)
{
    sem_init(&changes_free, 0, 1);
    sem_init(&changes_ready, 0, 0);
    if (pthread_create(&merger, NULL, merger_run, NULL) != 0) {
        errx(1, "cannot start the merger");
    }
}

void archive_add_changes(Shard *shards)
{
    sem_wait(&changes_free);
    size_t count = 0;
    for (Shard *shard = shards; shard < shards + SHARDS; shard++) {
        for (int i = 0; i < SHARD_ACCOUNTS; i++) {
            changes.accounts[count] = shard->accounts[i];
            count += shard->changed[i];
            shard->changed[i] = false;
        }
    }
    changes.count = count;
    sem_post(&changes_ready);
}

uint64_t archive_finish(void)
{
    sem_wait(&changes_free);
    finishing = true;
    sem_post(&changes_ready);
    pthread_join(merger, NULL);
    return history_hash;
}
