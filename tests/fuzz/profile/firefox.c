#include "format.h"

FUZZ_TARGET(data, size)
{
    fuzz_format(&json_format, data, size);
}
