#include "base/process.h"
#include "blob/archive.h"
#include "blobs.h"

#include <locale.h>

/* Odd names: spaces, a newline, UTF-8, invalid UTF-8, and one too long for a plain tar header. */
#define MAKE_TREE                                                                                  \
    "mkdir -p tree/bin tree/empty 'tree/a b' && cd tree && echo run > bin/tool && "                \
    "chmod 755 bin/tool && echo secret > key && chmod 400 key && ln -s bin/tool link && "          \
    "ln -s /nowhere dangling && : > 'a b/new\nline' && echo x > 'caf\xc3\xa9' && "                 \
    "echo y > 'bad\xff\xfe' && echo z > bin/$(printf '%0200d' 7)\xff && "                          \
    "ln -s $(printf '%0150d' 7)\xff far && chmod 700 empty"

#define LIST_TREE "find . -mindepth 1 -printf '%p %y %m %l\\n' | LC_ALL=C sort"

typedef struct {
    Scratch *folder;
    BlobStore *store;
} Place;

static Place place_new(void)
{
    Scratch *folder = test_scratch();
    return (Place){folder, test_store(folder, "store")};
}

static void place_clear(Place *place)
{
    blob_store_free(place->store);
    scratch_free(place->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

static void shell(const Place *place, const char *line)
{
    g_autoptr(GError) error = NULL;
    g_free(
        process_text(&(Process){.argv = ARGV("sh", "-ec", line), .folder = place->folder}, &error));
    assert_no_error(error);
}

static char *pack(const Place *place, const char *name)
{
    g_autoptr(GError) error = NULL;
    char *blob = blob_pack_folder(place->store, path_in(place->folder, name).text, &error);
    assert_no_error(error);
    return blob;
}

static bool unpack(const Place *place, const char *blob, GError **error)
{
    return blob_unpack(place->store, blob, path_in(place->folder, "out").text, UINT64_MAX, error);
}

TEST(a_tree_comes_back_the_same_in_any_locale)
{
    g_auto(Place) place = place_new();
    shell(&place, MAKE_TREE);
    g_autofree char *first = pack(&place, "tree");
    const char *const locales[] = {"C.UTF-8", "C"};
    for (size_t i = 0; i < G_N_ELEMENTS(locales); i++) {
        assert_non_null(setlocale(LC_ALL, locales[i]));
        g_autofree char *blob = pack(&place, "tree");
        assert_string_equal(blob, first);
        assert_true(unpack(&place, blob, NULL));
        shell(&place, "diff -r --no-dereference tree out >&2; "
                      "test \"$(cd tree; " LIST_TREE ")\" = \"$(cd out; " LIST_TREE ")\"");
    }
}

TEST(times_and_order_change_no_name_but_modes_do)
{
    g_auto(Place) place = place_new();
    shell(&place, "mkdir a b; echo 1 > a/x; echo 2 > a/y; echo 2 > b/y; echo 1 > b/x; "
                  "touch -d 2001-01-01 b/x; mkfifo b/pipe");
    g_autofree char *a = pack(&place, "a");
    g_autofree char *b = pack(&place, "b");
    assert_string_equal(a, b);
    assert_true(unpack(&place, b, NULL));
    shell(&place, "test -n \"$(find out/x -mmin -5)\"; chmod +x b/x");
    g_autofree char *changed = pack(&place, "b");
    assert_string_not_equal(a, changed);
}

TEST(listed_paths_are_sorted_and_taken_once)
{
    g_auto(Place) place = place_new();
    shell(&place, "mkdir -p t/lib/deep t/real; touch t/lib/deep/a t/lib.so t/real/x t/unlisted; "
                  "ln -s real t/via");
    const TestPath tree = path_in(place.folder, "t");
    g_autofree char *plain =
        blob_pack_paths(place.store, tree.text, ARGV("lib", "lib.so", "via/x"), NULL);
    g_autofree char *messy =
        blob_pack_paths(place.store, tree.text,
                        ARGV("via/x", "lib/deep/a", "./lib.so", "via", "lib/", "lib"), NULL);
    assert_string_equal(plain, messy);
    assert_true(unpack(&place, plain, NULL));
    shell(&place, "cd out; test \"$(find . -type f | LC_ALL=C sort | xargs)\" = "
                  "'./lib.so ./lib/deep/a ./via/x'");

    g_autoptr(GError) error = NULL;
    assert_null(blob_pack_paths(place.store, tree.text, ARGV("lib/../../store"), &error));
    assert_error(error, ERROR_INPUT, "leaves");
    assert_null(blob_pack_paths(place.store, tree.text, ARGV("absent"), &error));
    assert_error(error, ERROR_FAILED, "t/absent");
}

TEST(a_link_listed_twice_stays_a_link)
{
    g_auto(Place) place = place_new();
    shell(&place, "mkdir t; ln -s target t/link");
    g_autofree char *blob =
        blob_pack_paths(place.store, path_in(place.folder, "t").text, ARGV("link", "link"), NULL);
    assert_true(unpack(&place, blob, NULL));
    shell(&place, "test -L out/link");
}

TEST(one_path_is_packed_under_another_name)
{
    g_auto(Place) place = place_new();
    shell(&place, "mkdir state; echo 1 > state/db; ln -s state latest");
    g_autofree char *folder =
        blob_pack_as(place.store, path_in(place.folder, "latest").text, "fixture", NULL);
    g_autofree char *file =
        blob_pack_as(place.store, path_in(place.folder, "state/db").text, "fixture", NULL);
    assert_true(unpack(&place, folder, NULL));
    shell(&place, "test ! -L out/fixture; cmp state/db out/fixture/db");
    assert_true(unpack(&place, file, NULL));
    shell(&place, "cmp state/db out/fixture");
}

TEST(an_empty_folder_is_an_archive)
{
    g_auto(Place) place = place_new();
    shell(&place, "mkdir t");
    g_autofree char *blob = pack(&place, "t");
    assert_true(unpack(&place, blob, NULL));
    shell(&place, "rmdir out");
}

TEST(what_is_in_the_way_is_replaced_and_never_written_through)
{
    g_auto(Place) place = place_new();
    shell(&place, "mkdir -p t/d t/locked out/was_folder/x out/locked outside; "
                  "for f in d/f linked hard was_folder locked/f; do echo new > t/$f; done; "
                  "echo old > outside/f; ln -s ../outside out/d; ln -s ../outside/f out/linked; "
                  "ln outside/f out/hard; chmod 500 out/locked; touch out/kept");
    g_autofree char *blob =
        blob_pack_paths(place.store, path_in(place.folder, "t").text,
                        ARGV("d/f", "linked", "hard", "was_folder", "locked/f"), NULL);
    assert_true(unpack(&place, blob, NULL));
    shell(&place, "grep -q old outside/f; rm out/kept; diff -r --no-dereference t out >&2");
}

static bool unpack_tar(const Place *place, const char *make_it, GError **error)
{
    shell(place, make_it);
    g_autofree char *blob =
        blob_store_put_file(place->store, path_in(place->folder, "x.tar").text, NULL);
    return unpack(place, blob, error);
}

TEST(entries_cannot_leave_the_folder)
{
    g_auto(Place) place = place_new();
    g_autoptr(GError) error = NULL;
    shell(&place, "mkdir outside; echo x > f; ln -s ../outside door; ln f twin");
    assert_false(unpack_tar(&place, "tar -Pcf x.tar --transform 's|^|../outside/|' f", &error));
    assert_error(error, ERROR_FAILED, "leaves the folder");
    assert_false(unpack_tar(&place, "tar -Pcf x.tar --transform \"s|^|$PWD/outside/|\" f", &error));
    assert_error(error, ERROR_FAILED, "leaves the folder");
    assert_false(unpack_tar(&place, "tar -cf x.tar f twin", &error));
    assert_error(error, ERROR_FAILED, "not a file");
    assert_true(unpack_tar(&place,
                           "tar -cf x.tar --transform 's|^f|door/a|' f; tar -rf x.tar door; "
                           "tar -rf x.tar --transform 's|^f|door/b|' f",
                           NULL));
    shell(&place, "rmdir outside; test -f out/door/b");
    assert_false(unpack_tar(&place, "seq 1000 > x.tar", &error));
    assert_error(error, ERROR_FAILED, "cannot unpack");
}

TEST(the_size_limit_and_the_hash_are_checked)
{
    g_auto(Place) place = place_new();
    g_autoptr(GError) error = NULL;
    shell(&place, "mkdir t; head -c 300000 /dev/urandom > t/a; cp t/a t/b");
    g_autofree char *blob = pack(&place, "t");
    const TestPath out = path_in(place.folder, "out");
    assert_true(blob_unpack(place.store, blob, out.text, 600000, NULL));
    assert_false(blob_unpack(place.store, blob, out.text, 599999, &error));
    assert_error(error, ERROR_FAILED, "limit");
    damage_blob(path_in(place.folder, "store").text, blob, 200000);
    assert_false(unpack(&place, blob, &error));
    assert_error(error, ERROR_UNAVAILABLE, "damaged");
    assert_false(blob_store_has(place.store, blob));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_comes_back_the_same_in_any_locale),
        cmocka_unit_test(times_and_order_change_no_name_but_modes_do),
        cmocka_unit_test(listed_paths_are_sorted_and_taken_once),
        cmocka_unit_test(a_link_listed_twice_stays_a_link),
        cmocka_unit_test(one_path_is_packed_under_another_name),
        cmocka_unit_test(an_empty_folder_is_an_archive),
        cmocka_unit_test(what_is_in_the_way_is_replaced_and_never_written_through),
        cmocka_unit_test(entries_cannot_leave_the_folder),
        cmocka_unit_test(the_size_limit_and_the_hash_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
