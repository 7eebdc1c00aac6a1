#include "unit.h"
#include "wire/message.h"

#define UNPACK(bytes) message_unpack(&pb__envelope__descriptor, bytes, sizeof(bytes) - 1)

/* An envelope's version and id, and the tag of a client's request. Its length follows. */
#define REQUEST "\x08\x01\x10\x01\xf2\x01"

TEST(a_field_from_a_later_version_is_noticed_and_copied)
{
    g_autoptr(Pb__Envelope) envelope = UNPACK(REQUEST "\x03\xf8\x7f\x00");
    assert_non_null(envelope);
    g_autoptr(Pb__Envelope) copy = message_copy(&envelope->base);
    assert_non_null(copy);
    assert_true(message_has_unknown_fields(&copy->base));
    g_autoptr(Pb__Envelope) plain = UNPACK(REQUEST "\x00");
    assert_false(message_has_unknown_fields(&plain->base));
}

TEST(a_field_numbered_zero_is_malformed_however_it_is_padded)
{
    assert_null(UNPACK(REQUEST "\x02\x00\x00"));
    assert_null(UNPACK(REQUEST "\x03\x80\x00\x00"));
    assert_null(UNPACK(REQUEST "\x04\x80\x80\x00\x00"));
    assert_null(UNPACK(REQUEST "\x06\x80\x80\x80\x80\x00\x00"));
    assert_null(UNPACK(REQUEST "\x00\x80\x00\x00"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_from_a_later_version_is_noticed_and_copied),
        cmocka_unit_test(a_field_numbered_zero_is_malformed_however_it_is_padded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
