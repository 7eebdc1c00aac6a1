"""uftrace recordings for tests: real ones, and ones written record by record."""

import json
import os
import struct

from programs import perfctl, run

COMPILERS = {
    ".c": ["gcc", "-g", "-pg", "-pthread"],
    ".cc": ["g++", "-g", "-pg", "-pthread"],
    ".rs": ["rustc", "-g", "-Zinstrument-mcount", "-Cforce-frame-pointers=yes"],
}

ENTRY, EXIT, LOST, EVENT = range(4)


def build(folder, name, text, *flags, compiler=None, output=None):
    """Compiles one source file, instrumented unless `compiler` says otherwise."""
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / name
    source.write_text(text)
    program = folder / (output or source.stem)
    run(*(compiler or COMPILERS[source.suffix]), name, "-o", program, *flags, cwd=folder,
        env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    return program


def record(program, *options, arguments=(), name="uftrace.data", prefix=()):
    data = program.parent / name
    run(*prefix, "uftrace", "record", "-d", data, *options, program, *arguments, status=None,
        cwd=program.parent)
    return data


def analyze(*arguments, **options):
    return json.loads(perfctl("analyze", *arguments, "--json", "--top", "0", **options).stdout)


def functions(holder, key="name"):
    return {function[key]: function for function in holder["functions"]}


def stacks(data, *options):
    """Maps each stack, such as "main;work", to its node in the call graph."""
    found = {}
    for graph in analyze(data, "--graph", *options)["graph"]:
        path = []
        for node in graph["nodes"]:
            path[node["depth"]:] = [node["name"]]
            found[";".join(path)] = node
    return found


class Forged:
    """A recording with exactly known times, of a program whose functions have the given names."""

    BASE = 0x400000
    SPACING = 0x100

    def __init__(self, folder, names, max_depth=1024):
        self.folder = folder
        self.names = list(names)
        folder.mkdir()
        (folder / "info").write_bytes(
            struct.pack("<8sIHBBQQH6x", b"Ftrace!", 4, 40, 1, 2, 0x362, 0, max_depth))
        self.note("SESS", 1, 'pid=1 sid=a exename="/none/app"')
        (folder / "sid-a.map").write_text(
            f"{self.BASE:x}-{2 * self.BASE:x} r-xp 00000000 00:00 0 /none/app\n")
        lines = [f"{(i + 1) * self.SPACING:016x} T {name}\n" for i, name in enumerate(self.names)]
        (folder / "app.sym").write_text("".join(lines) + f"{self.BASE:016x} ? __sym_end\n")

    def append(self, name, data):
        with open(self.folder / name, "ab") as file:
            file.write(data)

    def note(self, kind, time, rest):
        self.append("task.txt", f"{kind} timestamp=0.{time:09} {rest}\n".encode())

    def pack(self, time, kind, depth, what, payload=b""):
        """`what` is a function's name, or a number for the address field."""
        if isinstance(what, str):
            what = self.BASE + (self.names.index(what) + 1) * self.SPACING + 4
        word = kind + 4 * bool(payload) + 0x28 + (depth << 6) + (what << 16)
        return struct.pack("<QQ", time, word) + payload

    def calls(self, *records, tid=1):
        self.append(f"{tid}.dat", b"".join(self.pack(*fields) for fields in records))
        return self.folder

    def off_cpu(self, start, end, preempted=False, tid=1):
        """The thread comes back on another core."""
        misc = 0x6000 if preempted else 0x2000
        self.append("perf-cpu1.dat", struct.pack("<IHHIIQ", 14, misc, 24, 1, tid, start))
        self.append("perf-cpu0.dat", struct.pack("<IHHIIQ", 14, 0, 24, 1, tid, end))

    def task_event(self, kind, time, tid, parent=1):
        """`kind` is 7 when the task starts and 4 when it ends."""
        self.append("perf-cpu0.dat", struct.pack("<IHHIIIIQIIQ", kind, 0, 48, tid, parent, tid,
                                                 parent, time, tid, tid, time))
