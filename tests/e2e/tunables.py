"""Programs that see which tunings they got, and print a TPS to match, free of noise."""

from projects import Project

LTO, PGO, MIMALLOC, TCMALLOC, HUGE_PAGES = 1.5, 1.4, 1.3, 2, 1.1

# Only a real profile tells which of two equal functions is cold, and linkers put those first.
MAIN_C = r"""#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int answer(void);
void *return_address(void);

static volatile int sink, takes_second = 0;

__attribute__((noinline)) void first(void) { sink = 1; }
__attribute__((noinline)) void second(void) { sink = 2; }

static int has(const char *text, const char *part) { return text != NULL && strstr(text, part); }

int main(int argc, char **argv)
{
    const int use_second = takes_second || (argc > 1 && has(argv[1], "second"));
    int lto = 0;
    for (int i = 0; i < 100000; i++) {
        lto |= return_address() == __builtin_return_address(0); /* if it was inlined */
        if (use_second) second(); else first();
    }
    volatile uintptr_t a = (uintptr_t)first, b = (uintptr_t)second;
    const int pgo = takes_second ? a < b && a < (uintptr_t)main : b < a;
    Dl_info allocator;
    dladdr(dlsym(RTLD_DEFAULT, "malloc"), &allocator);

    double tps = 1000 * (lto ? 1.5 : 1) * (pgo ? 1.4 : 1);
    tps *= has(allocator.dli_fname, "mimalloc") ? 1.3 : 1;
    tps *= has(allocator.dli_fname, "tcmalloc") ? 2 : 1;
    tps *= has(getenv("GLIBC_TUNABLES"), "hugetlb=1") ? 1.1 : 1;
    /* more */
    printf("Average TPS: %.1f\nState: %d\n", tps, answer());
    return 0;
}
"""

MAKEFILE = """CC = gcc
CFLAGS = -O2 -Wall -Werror

app: main.o libanswer.a
\t$(CC) -o app main.o libanswer.a -ldl

libanswer.a: answer.o
\tar rc $@ answer.o
\tranlib $@

test: libanswer.a
\t$(CC) -o check check.c libanswer.a && ./check
"""

CONFIG = r"""build: {{command: '{command}', binary: {binary}}}
benchmark:
  run: "{{binary}}"
  fixed_duration: true
behavior:
  digest: 'State: (\w+)'
  sanitizers: false
hypotheses:
  patches: patches
"""


class Tunable(Project):
    def __init__(self, home, path, subfolder="."):
        super().__init__(home, path, subfolder)
        self.write("main.c", MAIN_C)
        self.write("answer.c", "int answer(void) { return 42; }\n"
                   "void *return_address(void) { return __builtin_return_address(0); }\n")
        self.write("check.c", "int answer(void);\nint main(void) { return answer() != 42; }\n")
        self.write("Makefile", MAKEFILE)
        (self.path / "patches").mkdir()
        self.build_with("make")
        self.move_label_out_of("main.c")

    def build_with(self, command, binary="app"):
        self.write("perfctl.yaml", CONFIG.format(command=command, binary=binary))
        self.commit()

    def configure(self, old, new):
        self.replace("perfctl.yaml", old, new)
        self.commit()

    def choose(self, tunings):
        self.configure("hypotheses:", f"hypotheses:\n  tunings: {tunings}")

    def compare_with(self, tunings, **options):
        """Compares the project with itself under a perfctl.tuning.yaml of this text."""
        before = self.commit()
        self.write("perfctl.tuning.yaml", tunings)
        return self.perfctl("compare", "--json", "--revs", before, self.commit(), **options)


def tunings_of(session):
    """Each tuning's row, with its hypothesis's fields, by name."""
    hypotheses = {h["number"]: h for h in session["hypotheses"]}
    return {t["name"]: {**hypotheses.get(t["hypothesis"], {}), **t} for t in session["tunings"]}


def skipped(session):
    return {t["name"]: t["detail"] for t in session["tunings"] if t["status"] == "skipped"}
