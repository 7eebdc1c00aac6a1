#include "format.h"

FUZZ_TARGET(data, size)
{
    fuzz_format(&gperftools_format, data, size);
}
