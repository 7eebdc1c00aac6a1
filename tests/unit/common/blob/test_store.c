#include "blob/partial.h"
#include "blobs.h"

#include <sys/time.h>

#define ABC_NAME "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319"

enum {
    LARGE = 700 * 1000,
};

static unsigned count_files(const char *folder)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    return g_strv_length(names);
}

TEST(names_are_blake2b_of_the_content)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    g_autofree char *name = blob_store_put_bytes(store, "abc", 3, NULL);
    assert_string_equal(name, ABC_NAME);
    assert_true(blob_store_has(store, name));
    assert_int_equal(count_files(path_in(scratch, "store/unfinished").text), 0);
}

TEST(content_of_any_size_comes_back_as_bytes_and_as_a_file)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    const size_t sizes[] = {0, 1, 128 * 1024, 128 * 1024 + 1, LARGE};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autofree char *name = put_random(store, sizes[i]);
        assert_holds_random(store, name, sizes[i]);
        assert_true(blob_store_get_file(store, name, path_in(scratch, "out").text, NULL));
        g_autofree char *again = blob_store_put_file(store, path_in(scratch, "out").text, NULL);
        assert_string_equal(again, name);
    }
}

TEST(content_is_compressed_and_its_limit_holds)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    g_autofree char *zeros = g_malloc0(10 * LARGE);
    g_autofree char *name = blob_store_put_bytes(store, zeros, 10 * LARGE, NULL);
    BlobPiece piece = {0};
    assert_true(blob_read_piece(store, name, &piece, NULL));
    assert_in_range(piece.size, 1, 1000);
    g_autoptr(GBytes) content = blob_store_get_bytes(store, name, 10 * LARGE, NULL);
    assert_int_equal(g_bytes_get_size(content), 10 * LARGE);
    g_autoptr(GError) error = NULL;
    assert_null(blob_store_get_bytes(store, name, 10 * LARGE - 1, &error));
    assert_error(error, ERROR_FAILED, "limit");
}

TEST(malformed_and_missing_names_are_told_apart)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    g_autoptr(GError) error = NULL;
    const char *const names[] = {"", "unfinished", "../store", (ABC_NAME "0"), &ABC_NAME[1], NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_false(blob_store_has(store, names[i]));
        assert_false(blob_store_check(store, names[i], &error));
        assert_error(error, ERROR_INPUT, "not a blob's name");
    }
    assert_false(blob_store_check(store, ABC_NAME, &error));
    assert_error(error, ERROR_UNAVAILABLE, "missing");
}

TEST(a_damaged_blob_is_dropped_and_leaves_no_file)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    const TestPath folder = path_in(scratch, "store");
    const off_t flips[] = {0, LARGE / 2};
    const off_t cuts[] = {0, LARGE / 2};
    for (size_t i = 0; i < 4; i++) {
        g_autofree char *name = put_random(store, LARGE);
        if (i < 2) {
            damage_blob(folder.text, name, flips[i]);
        } else {
            assert_int_equal(truncate(path_in(folder.text, name).text, cuts[i - 2]), 0);
        }
        g_autoptr(GError) error = NULL;
        assert_false(blob_store_get_file(store, name, path_in(scratch, "out").text, &error));
        assert_error(error, ERROR_UNAVAILABLE, "damaged");
        assert_false(blob_store_has(store, name));
        assert_int_equal(count_files(scratch), 1);
    }
}

static uint64_t copy_piece(BlobStore *from, BlobStore *to, const char *name, uint64_t offset,
                           size_t length)
{
    g_autofree uint8_t *data = g_malloc(length);
    BlobPiece piece = {.offset = offset, .data = data, .length = length};
    uint64_t received = 0;
    assert_true(blob_read_piece(from, name, &piece, NULL));
    assert_true(blob_partial_add(to, name, &piece, &received, NULL));
    return received;
}

TEST(a_partial_resumes_and_is_seen_only_when_whole)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) from = test_store(scratch, "from");
    g_autoptr(BlobStore) to = test_store(scratch, "to");
    g_autofree char *name = put_random(from, LARGE);
    assert_int_equal(copy_piece(from, to, name, 0, 1000), 1000);
    assert_int_equal(copy_piece(from, to, name, 2000, 1000), 1000); /* a gap */
    assert_int_equal(copy_piece(from, to, name, 500, 1000), 1500);  /* an overlap */
    assert_false(blob_partial_finish(to, name, LARGE, NULL));

    g_autoptr(BlobStore) reopened = test_store(scratch, "to");
    assert_int_equal(blob_partial_length(reopened, name), 1500);
    const uint64_t size = copy_piece(from, reopened, name, 1500, 2 * LARGE);
    assert_false(blob_store_has(reopened, name));
    assert_true(blob_partial_finish(reopened, name, size, NULL));
    assert_holds_random(reopened, name, LARGE);
    assert_int_equal(count_files(path_in(scratch, "to/unfinished").text), 0);
}

TEST(a_partial_with_other_content_is_dropped)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    g_autofree char *other = put_random(store, 100);
    uint8_t data[200];
    BlobPiece piece = {.data = data, .length = sizeof data};
    uint64_t received = 0;
    assert_true(blob_read_piece(store, other, &piece, NULL));
    assert_true(blob_partial_add(store, ABC_NAME, &piece, &received, NULL));
    g_autoptr(GError) error = NULL;
    assert_false(blob_partial_finish(store, ABC_NAME, received, &error));
    assert_error(error, ERROR_UNAVAILABLE, "hash differs");
    assert_false(blob_store_has(store, ABC_NAME));
    assert_int_equal(blob_partial_length(store, ABC_NAME), 0);

    piece.offset = UINT64_MAX;
    assert_false(blob_partial_add(store, ABC_NAME, &piece, &received, &error));
    assert_error(error, ERROR_INPUT, "past its end");
}

TEST(old_leftovers_are_swept)
{
    g_autoptr(Scratch) scratch = test_scratch();
    blob_store_free(test_store(scratch, "store"));
    const TestPath old = path_in(scratch, "store/unfinished/old");
    assert_true(files_write(old.text, "", 0, 0600, NULL));
    assert_true(files_write(path_in(scratch, "store/unfinished/new").text, "", 0, 0600, NULL));
    assert_int_equal(utimes(old.text, (struct timeval[2]){{1, 0}, {1, 0}}), 0);
    blob_store_free(test_store(scratch, "store"));
    assert_int_not_equal(access(old.text, F_OK), 0);
    assert_int_equal(count_files(path_in(scratch, "store/unfinished").text), 1);
}

static void *put_and_check(void *store)
{
    bool intact = true;
    for (int i = 0; i < 20; i++) {
        g_autofree char *name = blob_store_put_bytes(store, "abc", 3, NULL);
        intact = intact && blob_store_check(store, name, NULL);
    }
    return intact ? store : NULL;
}

TEST(threads_may_put_the_same_blob)
{
    g_autoptr(Scratch) scratch = test_scratch();
    g_autoptr(BlobStore) store = test_store(scratch, "store");
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        threads[i] = g_thread_new("put", put_and_check, store);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        assert_non_null(g_thread_join(threads[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_blake2b_of_the_content),
        cmocka_unit_test(content_of_any_size_comes_back_as_bytes_and_as_a_file),
        cmocka_unit_test(content_is_compressed_and_its_limit_holds),
        cmocka_unit_test(malformed_and_missing_names_are_told_apart),
        cmocka_unit_test(a_damaged_blob_is_dropped_and_leaves_no_file),
        cmocka_unit_test(a_partial_resumes_and_is_seen_only_when_whole),
        cmocka_unit_test(a_partial_with_other_content_is_dropped),
        cmocka_unit_test(old_leftovers_are_swept),
        cmocka_unit_test(threads_may_put_the_same_blob),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
