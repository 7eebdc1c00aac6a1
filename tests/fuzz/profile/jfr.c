#include "format.h"

FUZZ_TARGET(data, size)
{
    fuzz_format(&jfr_format, data, size);
}
