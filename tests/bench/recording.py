#!/usr/bin/python3
"""Makes a large, real uftrace recording: recording.py FOLDER [MEGABYTES]

The program has 2,000 functions in layers. Each picks its callees at random, so neither the order
of calls nor the stacks repeat in a way that a reader could lean on. Of its five worker threads,
one makes half of all calls.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

LAYERS = (50, 150, 600, 1200)
BYTES_PER_CALL = 32

PROLOGUE = """
#include <pthread.h>
#include <stdlib.h>
typedef struct { unsigned long random; long calls_left; } State;
typedef void (*Step)(State *);
#define NEXT(s) (((s)->random = (s)->random * 6364136223846793005UL + 1442695040888963407UL) >> 33)
"""

EPILOGUE = """
static void *work(void *calls)
{
    State state = {(unsigned long)&state, (long)calls};
    while (state.calls_left > 0)
        entries[NEXT(&state) % (sizeof entries / sizeof *entries)](&state);
    return NULL;
}

int main(int argc, char **argv)
{
    long calls = atol(argv[argc - 1]);
    pthread_t threads[5];
    for (int i = 0; i < 5; i++)
        pthread_create(&threads[i], NULL, work, (void *)(calls / (i == 0 ? 2 : 8)));
    for (int i = 0; i < 5; i++)
        pthread_join(threads[i], NULL);
}
"""


def source(callees: int) -> str:
    """Each function but the leaves makes one to three calls, among `callees` of the next layer."""
    chooser = random.Random(1)
    lines = [PROLOGUE]
    below: list[str] = []
    for layer, count in reversed(list(enumerate(LAYERS))):
        names = [f"layer{layer}_step{number}" for number in range(count)]
        chooser.shuffle(below)
        for number, name in enumerate(names):
            body = f"s->calls_left--; s->random += {number};"
            if below:
                table = ", ".join(below[(number * callees + i) % len(below)]
                                  for i in range(callees))
                body += (f" static const Step next[] = {{{table}}};"
                         f" for (int n = NEXT(s) % 3; n >= 0; n--) next[NEXT(s) % {callees}](s);")
            lines.append(f"void {name}(State *s) {{ {body} }}")
        below = names
    lines.append(f"static const Step entries[] = {{{', '.join(below)}}};")
    return "\n".join(lines) + EPILOGUE


def make_recording(folder: Path, megabytes: int = 300, callees: int = 6) -> Path:
    """Returns the recording. It is put in `folder`, with the program that it needs for lines.

    Six callees give each thread 13,000 distinct stacks, and twelve give it 94,000.
    """
    program = folder / f"layers-{callees}"
    if not program.exists():
        subprocess.run(["gcc", "-g", "-pg", "-pthread", "-o", program, "-xc", "-"], check=True,
                       input=source(callees), text=True)
    data = folder / f"layers-{callees}-{megabytes}MB.data"
    with tempfile.TemporaryDirectory() as elsewhere:
        subprocess.run(["uftrace", "record", "--no-libcall", "-d", data.resolve(),
                        program.resolve(), str(megabytes * 1_000_000 // BYTES_PER_CALL)],
                       check=True, cwd=elsewhere)
    return data


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    print(make_recording(Path(sys.argv[1]), *map(int, sys.argv[2:])))
