#include "unit.h"
#include "wire/message.h"

#define UNPACK(bytes) message_unpack(&pb__envelope__descriptor, bytes, sizeof(bytes) - 1)

/* An envelope's version and id, and the tag of a client's request. Its length follows. */
#define REQUEST "\x08\x01\x10\x01\xf2\x01"

TEST(an_error_keeps_its_kind_across_a_link)
{
    for (ErrorKind kind = ERROR_FAILED; kind <= ERROR_VERSION; kind++) {
        g_autoptr(GError) sent = g_error_new_literal(PERFCTL_ERROR, kind, "why");
        const Pb__Refusal refusal = refusal_from_error(sent);
        g_autoptr(GError) received = NULL;
        refusal_to_error(&refusal, &received);
        assert_int_equal(error_kind(received), kind == ERROR_CANCELED ? ERROR_FAILED : kind);
        assert_string_equal(received->message, "why");
    }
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
        cmocka_unit_test(an_error_keeps_its_kind_across_a_link),
        cmocka_unit_test(a_field_numbered_zero_is_malformed_however_it_is_padded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
