#include "ledger.h"

#include <string.h>

#define CRC32_POLYNOMIAL UINT32_C(0xedb88320)

uint64_t journal_checksum(const Batch *batch, uint64_t hash)
{
    for (size_t i = 0; i < batch->count; i++) {
        uint32_t record[sizeof(Payment) / sizeof(uint32_t)];
        memcpy(record, &batch->payments[i], sizeof record);
        uint32_t crc = UINT32_MAX;
        for (size_t word = 0; word < sizeof record / sizeof *record; word++) {
            crc ^= record[word];
            for (int bit = 0; bit < 32; bit++) {
                crc = (crc >> 1) ^ (crc & 1 ? CRC32_POLYNOMIAL : 0);
            }
        }
        hash = hash_add(hash, ~crc);
    }
    return hash;
}
