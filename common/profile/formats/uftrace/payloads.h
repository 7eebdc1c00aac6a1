/* Private to the uftrace reader: the size of the arguments or return value after a record. Nothing
 * in the file gives it, so it is worked out again from the options of the recording. */
#pragma once

#include "profile/formats/uftrace/resolver.h"

/* A field that is a 16-bit length and that many bytes. Any other field is its size. */
#define PAYLOAD_STRING UINT32_MAX

typedef struct PayloadRules PayloadRules;

PayloadRules *payload_rules_new(const Recording *recording);

/* An array of uint32_t fields, empty if no rule fits. Safe from any thread. */
GArray *payload_rules_fields(const PayloadRules *rules, Resolved function, bool is_return);

/* The padded size of the payload at `data`. More than `length` if it is not all there. */
size_t payload_size(const GArray *fields, const uint8_t *data, size_t length);
