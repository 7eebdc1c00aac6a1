#include "../src/load.h"

#include <assert.h>
#include <stdio.h>

static Shard shards[SHARDS];

static void test_fees_order_a_batch(void)
{
    Batch *batch = &shards[0].batch;
    *batch = (Batch){
        .payments = {{.fee = 1, .amount = 1}, {.fee = 255}, {.fee = 1, .amount = 2}, {.fee = 0}},
        .count = 4,
    };
    batch_order_by_fee(batch);
    assert(batch->payments[0].fee == 255 && batch->payments[3].fee == 0);
    assert(batch->payments[1].amount == 1 && batch->payments[2].amount == 2);
}

static void test_payments_get_their_status(void)
{
    Shard *shard = &shards[0];
    uint64_t first = shard->accounts[0].id;
    uint64_t last = shard->accounts[SHARD_ACCOUNTS - 1].id;
    uint64_t opening = shard->accounts[0].balance;
    Payment *payments = shard->batch.payments;
    payments[0] = (Payment){.from = first, .to = last, .amount = 100, .fee = 5};
    payments[1] = (Payment){.from = first, .to = last, .amount = 9999};
    payments[2] = (Payment){.from = first, .to = last + 1, .amount = 1};
    payments[3] = (Payment){.from = first, .to = last, .amount = (uint32_t)opening};
    shard->batch.count = 4;
    signatures_sign(&shard->batch);
    payments[1].signature++;

    signatures_verify(&shard->batch);
    accounts_find(shard->accounts, &shard->batch);
    payments_apply(shard);

    assert(payments[0].status == PAYMENT_APPLIED);
    assert(payments[1].status == PAYMENT_FORGED);
    assert(payments[2].status == PAYMENT_NO_ACCOUNT);
    assert(payments[3].status == PAYMENT_UNDERFUNDED);
    assert(shard->accounts[0].balance == opening - 105);
    assert(shard->accounts[SHARD_ACCOUNTS - 1].balance == opening + 100);
}

static void test_the_journal_uses_crc32(void)
{
    const uint32_t crc_of_72_zero_bytes = 0xfc2bb52;
    shards[0].batch = (Batch){.count = 1};
    assert(journal_checksum(&shards[0].batch, 7) == hash_add(7, crc_of_72_zero_bytes));
}

int main(void)
{
    load_open_accounts(shards);
    test_fees_order_a_batch();
    test_payments_get_their_status();
    test_the_journal_uses_crc32();
    puts("All tests passed");
    return 0;
}
