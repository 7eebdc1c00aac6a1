#include "fuzz.h"
#include "wire/socket.h"

FUZZ_TARGET(data, size)
{
    g_autoptr(zframe_t) frame = zframe_new(data, size);
    g_autoptr(Pb__Envelope) envelope = socket_unpack(frame);
    if (envelope != NULL) {
        message_holds_text(&envelope->base, "");
        g_autoptr(Pb__Envelope) copy = message_copy(&envelope->base);
        g_assert(copy != NULL && copy->body_case == envelope->body_case);
    }
}
