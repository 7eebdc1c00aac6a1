#include "ledger.h"

void payments_apply(Shard *shard)
{
    for (size_t i = 0; i < shard->batch.count; i++) {
        Payment *payment = &shard->batch.payments[i];
        if (payment->status != PAYMENT_PENDING) {
            continue;
        }
        if (payment->from_index == NO_ACCOUNT || payment->to_index == NO_ACCOUNT) {
            payment->status = PAYMENT_NO_ACCOUNT;
            continue;
        }
        uint64_t cost = (uint64_t)payment->amount + payment->fee;
        if (shard->accounts[payment->from_index].balance < cost) {
            payment->status = PAYMENT_UNDERFUNDED;
            continue;
        }
        shard->accounts[payment->from_index].balance -= cost;
        shard->accounts[payment->to_index].balance += payment->amount;
        shard->changed[payment->from_index] = true;
        shard->changed[payment->to_index] = true;
        payment->status = PAYMENT_APPLIED;
    }
}
