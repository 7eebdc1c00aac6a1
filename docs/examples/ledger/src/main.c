#include "archive.h"
#include "load.h"
#include "workers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static Shard shards[SHARDS];

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns the hash of all that happened. */
static __attribute__((noinline)) uint64_t close_ledgers(long count, unsigned seed)
{
    load_open_accounts(shards);
    workers_start(shards);
    archive_start();
    for (long ledger = 0; ledger < count; ledger++) {
        load_generate(shards, seed + (unsigned)ledger);
        workers_apply_ledger();
        archive_add_changes(shards);
    }
    workers_stop();
    uint64_t hash = archive_finish();
    for (int i = 0; i < SHARDS; i++) {
        hash = hash_add(hash, shards[i].journal_hash);
    }
    return hash;
}

int main(int argc, char **argv)
{
    long ledgers = 0;
    const int has_seed = argc == 6 && strcmp(argv[4], "--seed") == 0;
    const unsigned seed = has_seed ? (unsigned)strtoul(argv[5], NULL, 10) : 0;
    if ((argc == 4 || has_seed) && strcmp(argv[1], "apply-load") == 0 &&
        strcmp(argv[2], "--ledgers") == 0) {
        ledgers = strtol(argv[3], NULL, 10);
    }
    if (ledgers < 1 || ledgers > 1000000) {
        fprintf(stderr, "usage: %s apply-load --ledgers COUNT [--seed NUMBER]\n", argv[0]);
        return 2;
    }

    double start = seconds_now();
    uint64_t hash = close_ledgers(ledgers, seed);
    double seconds = seconds_now() - start;

    double payments = (double)ledgers * SHARDS * BATCH_PAYMENTS;
    printf("Applied %.0f payments in %.3f s\n", payments, seconds);
    printf("Average TPS: %.0f\n", payments / seconds);
    printf("Ledger hash: %016" PRIx64 "\n", hash);
    return 0;
}
