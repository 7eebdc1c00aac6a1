#include "ledger.h"

void batch_order_by_fee(Batch *batch)
{
    Payment *payments = batch->payments;
    for (size_t i = 1; i < batch->count; i++) {
        Payment moving = payments[i];
        size_t place = i;
        for (; place > 0 && payments[place - 1].fee < moving.fee; place--) {
            payments[place] = payments[place - 1];
        }
        payments[place] = moving;
    }
}
