#include "format.h"

FUZZ_TARGET(data, size)
{
    fuzz_format(&collapsed_format, data, size);
}
