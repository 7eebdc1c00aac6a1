#include "load.h"

enum {
    OPENING_BALANCE = 20000,
    AMOUNT_LIMIT = 10000,
    BAD_PAYMENT_EVERY = 97,
};

void load_open_accounts(Shard *shards)
{
    uint64_t id = 0;
    for (int shard = 0; shard < SHARDS; shard++) {
        for (int i = 0; i < SHARD_ACCOUNTS; i++) {
            id += 2 + hash_add(1, id) % 1000;
            shards[shard].accounts[i] = (Account){.id = id, .balance = OPENING_BALANCE};
        }
    }
}

void load_generate(Shard *shards, unsigned ledger)
{
    for (int number = 0; number < SHARDS; number++) {
        const Account *accounts = shards[number].accounts;
        Batch *batch = &shards[number].batch;
        uint64_t seed = hash_add(hash_add(1, ledger), number);
        batch->count = BATCH_PAYMENTS;
        for (size_t i = 0; i < batch->count; i++) {
            uint64_t random = hash_add(hash_add(seed, i), 0);
            batch->payments[i] = (Payment){
                .from = accounts[random % SHARD_ACCOUNTS].id,
                .to = accounts[(random >> 12) % SHARD_ACCOUNTS].id,
                .fee = (random >> 24) % FEE_LIMIT,
                .amount = 1 + (uint32_t)(random >> 32) % AMOUNT_LIMIT,
                .memo = "Invoice",
            };
        }
        batch->payments[seed % BATCH_PAYMENTS].to++;
        signatures_sign(batch);
        for (size_t i = 0; i < batch->count; i += BAD_PAYMENT_EVERY) {
            batch->payments[i].signature++;
        }
    }
}
