#include "base/files.h"
#include "base/text/secrets.h"
#include "run/process/transcript.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#define VALUE "QRSTUVW-56789" /* no other text here has these letters */

typedef struct {
    Arena *arena;
    Fd log;
    Transcript *transcript;
} Lab;

static Lab begin(void)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add(secrets, "key", VALUE);
    secrets_enforce(secrets);
    Lab lab = {.arena = arena_new(), .log = memfd_create("log", 0)};
    lab.transcript = transcript_new(lab.arena, lab.log);
    return lab;
}

static void say(const Lab *lab, Stream stream, const char *text)
{
    transcript_add(lab->transcript, stream, text, strlen(text));
}

static void fill(const Lab *lab, size_t length)
{
    g_autofree char *filler = g_strnfill(length, '.');
    say(lab, STREAM_OUT, filler);
}

static void finish(Lab *lab, const char *in_log)
{
    g_autofree char *tail = transcript_finish(lab->transcript);
    lseek(lab->log, 0, SEEK_SET);
    g_autoptr(GBytes) log = fd_read_all(lab->log, G_MAXINT);
    assert_null(strpbrk(tail, "QRSTUVW"));
    assert_null(strpbrk(g_bytes_get_data(log, NULL), "QRSTUVW"));
    assert_true(strstr(g_bytes_get_data(log, NULL), in_log) != NULL);
    fd_close(&lab->log);
    arena_free(lab->arena);
}

TEST(the_other_stream_cannot_split_a_secret)
{
    Lab lab = begin();
    say(&lab, STREAM_OUT, "is QRS");
    say(&lab, STREAM_ERR, "meanwhile\n");
    say(&lab, STREAM_OUT, "TUVW-56789\n");
    finish(&lab, "meanwhile\nis {secret:key}\n");
}

TEST(nor_can_a_color)
{
    Lab lab = begin();
    say(&lab, STREAM_OUT, "is \033[31mQRS\033[0mTUVW-56789");
    finish(&lab, "is {secret:key}");
}

TEST(nor_can_the_cuts_of_a_long_log)
{
    Lab lab = begin();
    fill(&lab, 4 * 1000 * 1000 - 4);
    say(&lab, STREAM_OUT, VALUE);
    fill(&lab, 300 * 1000);
    say(&lab, STREAM_OUT, VALUE);
    fill(&lab, 64 * 1024 - 10);
    finish(&lab, "left out]\n{secret:key}...");
}

TEST(nor_can_the_cut_of_the_tail)
{
    Lab lab = begin();
    say(&lab, STREAM_OUT, VALUE);
    fill(&lab, 4096 - 10);
    finish(&lab, "{secret:key}...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_other_stream_cannot_split_a_secret),
        cmocka_unit_test(nor_can_a_color),
        cmocka_unit_test(nor_can_the_cuts_of_a_long_log),
        cmocka_unit_test(nor_can_the_cut_of_the_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
