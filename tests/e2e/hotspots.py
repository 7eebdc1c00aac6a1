"""One planted hotspot in each language, and ways to start it. Each program takes a number of
milliseconds, and spends most of them on the line that is marked HOT."""

import shutil
from dataclasses import dataclass, field

import pytest


@dataclass
class Planted:
    tool: str
    files: dict  # the first has the hotspot
    function: str
    run: str  # with {ms}
    harness: str  # the same, behind the language's usual launcher
    build: str = ""
    settings: dict = field(default_factory=dict)  # more keys of `build`

    @property
    def file(self):
        return next(iter(self.files))

    @property
    def line(self):
        lines = self.files[self.file].splitlines()
        return next(number for number, text in enumerate(lines, 1) if "HOT" in text)

    def write(self, folder):
        if not shutil.which(self.tool, path="/usr/local/go/bin:/usr/local/bin:/usr/bin"):
            pytest.skip(f"needs {self.tool}")
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


GO = Planted("go", {
    "mix.go": """package main

// Small enough to be inlined.
func scramble(state uint64) uint64 {
    for i := 0; i < 90000; i++ { state = state*state*31 ^ state>>7 + 3 } // HOT
    return state
}

func step(state uint64) uint64 {
    for i := 0; i < 9000; i++ {
        state = state*state*17 ^ state>>5 + 1
    }
    return scramble(state)
}
""",
    "main.go": """package main

import ("os"; "time")

var state uint64 = 1

func main() {
    length, _ := time.ParseDuration(os.Args[1] + "ms")
    for end := time.Now().Add(length); time.Now().Before(end); {
        state = step(state)
    }
    os.Stdout.WriteString("done\\n")
}
""",
    "mix_test.go": """package main

import "testing"

func BenchmarkStep(b *testing.B) {
    for i := 0; i < b.N; i++ {
        state = step(state)
    }
}
""",
    "go.mod": "module mix\ngo 1.19\n"},
    "main.scramble", "./mix {ms}", "go test -vet=off -bench . -benchtime {ms}ms",
    "go build -buildvcs=false -o mix", {"binary": "mix"})

PYTHON = Planted("python3", {
    "shop/mix.py": """class Mixer:
    def scramble(self, state):
        count = 3
        return sum(sorted(range(count * 9000), key=float)) % 7  # HOT

    def step(self, state):
        for _ in range(2000):
            state = state * 31 % 1009
        return self.scramble(state)
""",
    "bench.py": """import sys
import time

from shop.mix import Mixer


def work(ms):
    end = time.process_time() + ms / 1000
    while time.process_time() < end:
        Mixer().step(1)


if __name__ == "__main__":
    work(int(sys.argv[1]))
    print("done")
""",
    "test_mix.py": """import os
import threading

from bench import work


def test_in_a_thread():
    thread = threading.Thread(target=work, args=[int(os.environ["MS"])])
    thread.start()
    thread.join()
"""},
    "mix.Mixer.scramble", "python3 -B bench.py {ms}",
    "MS={ms} PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 /usr/bin/python3 -B -m pytest -q -p no:cacheprovider")

NODE = Planted("npm", {
    "lib/mix.js": """function scramble(state) {
    const count = 90000;
    for (let i = 0; i < count; i++) { state = (state * 31 + i) % 1009; } // HOT
    return state;
}

exports.step = function step(state) {
    for (let i = 0; i < 9000; i++) {
        state = (state * 17 + i) % 1013;
    }
    return scramble(state);
};
""",
    "bench.js": """const { step } = require("./lib/mix");
const end = process.cpuUsage().user + 1000 * process.argv[2];
for (let state = 1; process.cpuUsage().user < end;) {
    state = step(state);
}
console.log("done");
""",
    "package.json": '{"scripts": {"bench": "node bench.js"}}\n'},
    "scramble", "node bench.js {ms}",
    "npm run --silent --no-update-notifier --logs-max=0 --cache=.cache bench {ms}")

JAVA = Planted("javac", {
    "src/org/shop/Bench.java": """package org.shop;

class Mixer {
    static long scramble(long state) {
        final int count = 90000;
        for (int i = 0; i < count; i++) { state = (state * 31 + i) % 1009; } // HOT
        return state;
    }
}

public class Bench {
    static long state = 1;

    public static void main(String[] arguments) {
        final long end = System.nanoTime() + 1000000 * Long.parseLong(arguments[0]);
        while (System.nanoTime() < end) {
            for (int i = 0; i < 9000; i++) {
                state = (state * 17 + i) % 1013;
            }
            state = Mixer.scramble(state);
        }
        System.out.println("done");
    }
}
""",
    "start.sh": 'java -cp classes org.shop.Bench "$1"\n'},
    "org.shop.Mixer.scramble", "java -cp classes org.shop.Bench {ms}", "sh start.sh {ms}",
    "javac -J-XX:TieredStopAtLevel=1 -d classes src/org/shop/Bench.java", {"outputs": ["classes"]})

STATIC_C = Planted("cc", {
    "mix.c": """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char text[1 << 20];

__attribute__((noinline)) static size_t scramble(size_t state)
{
    const int count = 40;
    for (int i = 0; i < count; i++) { state += strlen(text + state % 7); } /* HOT */
    return state;
}

int main(int count, char **arguments)
{
    volatile size_t state = count;
    memset(text, 'a', sizeof text - 1);
    while (clock() < atol(arguments[1]) * (CLOCKS_PER_SEC / 1000)) {
        for (int i = 0; i < 9000; i++) {
            state = state * 17 % 1013;
        }
        state = scramble(state);
    }
    return puts("done") < 0;
}
"""},
    "scramble", "./mix {ms}", "./mix {ms} && true", "cc -O2 -g -static -o mix mix.c",
    {"binary": "mix"})

PLANTED = {"go": GO, "python": PYTHON, "node": NODE, "java": JAVA, "static-c": STATIC_C}
