#include "tasks/relink/shift.h"
#include "fuzz.h"

FUZZ_TARGET(data, size)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    g_autoptr(GBytes) shifted = shift_file(file, size);
    g_assert(shifted == NULL || !g_bytes_equal(file, shifted));
}
