#include "format.h"

FUZZ_TARGET(data, size)
{
    fuzz_format(&perf_script_format, data, size);
}
