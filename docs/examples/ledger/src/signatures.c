/* A stand-in for real signatures, with their shape of work and none of their security: a signature
 * is the cube of the payment's hash modulo a prime, and verifying takes the cube root. */
#include "ledger.h"

#define PRIME (UINT64_MAX - 58)
#define CUBE_ROOT (PRIME / 3 * 2 + 1)

static inline uint64_t multiply(uint64_t a, uint64_t b)
{
    /* 2^64 is 59 modulo the prime. */
    unsigned __int128 product = (unsigned __int128)a * b;
    product = (product >> 64) * 59 + (uint64_t)product;
    product = (product >> 64) * 59 + (uint64_t)product;
    return (uint64_t)(product >= PRIME ? product - PRIME : product);
}

static inline uint64_t payment_hash(const Payment *payment)
{
    uint64_t terms = (uint64_t)payment->amount << 32 | payment->fee;
    return hash_add(hash_add(payment->from, terms), payment->to) >> 1;
}

void signatures_sign(Batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t hash = payment_hash(&batch->payments[i]);
        batch->payments[i].signature = multiply(multiply(hash, hash), hash);
    }
}

void signatures_verify(Batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        Payment *payment = &batch->payments[i];
        uint64_t root = 1;
        uint64_t power = payment->signature;
        for (uint64_t exponent = CUBE_ROOT; exponent != 0; exponent >>= 1) {
            if (exponent & 1) {
                root = multiply(root, power);
            }
            power = multiply(power, power);
        }
        if (root != payment_hash(payment)) {
            payment->status = PAYMENT_FORGED;
        }
    }
}
