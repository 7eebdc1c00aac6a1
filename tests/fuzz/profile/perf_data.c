#include "format.h"

FUZZ_TARGET(data, size)
{
    fuzz_format(&perf_data_format, data, size);
}
