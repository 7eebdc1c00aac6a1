#include "ledger.h"

void accounts_find(const Account *accounts, Batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        Payment *payment = &batch->payments[i];
        const uint64_t ids[] = {payment->from, payment->to};
        int16_t found[2];
        for (int side = 0; side < 2; side++) {
            int index = 0;
            while (index < SHARD_ACCOUNTS - 1 && accounts[index].id < ids[side]) {
                index++;
            }
            found[side] = (int16_t)(accounts[index].id == ids[side] ? index : NO_ACCOUNT);
        }
        payment->from_index = found[0];
        payment->to_index = found[1];
    }
}
