/* A toy payment ledger. Accounts are split into shards, and a payment stays within its shard, so
 * the result does not depend on which worker applies which shard, or when. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SHARDS = 16,
    SHARD_ACCOUNTS = 1024,
    BATCH_PAYMENTS = 1000, /* per shard and ledger */
    FEE_LIMIT = 256,       /* fees are below this */
    NO_ACCOUNT = -1,
};

typedef struct {
    uint64_t id;
    uint64_t balance;
} Account;

typedef enum {
    PAYMENT_PENDING,
    PAYMENT_APPLIED,
    PAYMENT_FORGED,
    PAYMENT_NO_ACCOUNT,
    PAYMENT_UNDERFUNDED,
} PaymentStatus;

/* Without padding, since it is also the journal's record. */
typedef struct {
    uint64_t from;
    uint64_t to;
    uint64_t signature;
    uint32_t amount;
    uint32_t fee;
    char memo[32];
    int16_t from_index; /* set by accounts_find */
    int16_t to_index;
    PaymentStatus status;
} Payment;

typedef struct {
    Payment payments[BATCH_PAYMENTS];
    size_t count;
} Batch;

typedef struct {
    Account accounts[SHARD_ACCOUNTS]; /* sorted by id */
    bool changed[SHARD_ACCOUNTS];
    Batch batch;
    uint64_t journal_hash;
} Shard;

static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 29);
}

/* The steps of applying a batch, in order. */

/* Highest fee first; equal fees keep their order. */
void batch_order_by_fee(Batch *batch);
void signatures_verify(Batch *batch);
void accounts_find(const Account *accounts, Batch *batch);
void payments_apply(Shard *shard);

/* Folds the CRC-32 of each payment's journal record into `hash`. */
uint64_t journal_checksum(const Batch *batch, uint64_t hash);

/* What a wallet does before it sends its payments. */
void signatures_sign(Batch *batch);
