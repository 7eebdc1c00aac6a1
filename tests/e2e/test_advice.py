"""What a session says on keeping a tuning works when it is followed to the letter, in a build
that perfctl has no part in."""

import re
import shutil

import pytest
from pytest import approx

from programs import run
from test_export import BUILDS
from test_tunings_builds import CARGO_TOML, MAIN_RS
from tunables import LTO, PGO, Tunable, tunings_of

pytestmark = pytest.mark.long

MAKEFILE = """CC = {}
CFLAGS = -g -O2 -Wall -Werror
LDFLAGS =

app: main.o libanswer.a
\t$(CC) $(LDFLAGS) -o app main.o libanswer.a -ldl

libanswer.a: answer.o
\tar rc $@ answer.o
"""

PROJECTS = {
    **BUILDS,
    "make": ("make", "app", {"Makefile": MAKEFILE.format("gcc")}),
    "clang": ("make", "app", {"Makefile": MAKEFILE.format("clang -grecord-gcc-switches")}),
    "cargo": ("cargo build --release --offline --verbose", "target/release/app", {
        "Cargo.toml": CARGO_TOML + "[profile.release]\nopt-level = 2\n",
        "src/main.rs": MAIN_RS,
        "answer/Cargo.toml": '[package]\nname = "answer"\nversion = "0.1.0"\n',
        "answer/src/lib.rs": "pub fn answer() -> u32 { 42 }\n"}),
}


class Reader:
    """Does what each sentence says, and fails on one that it does not know."""

    def __init__(self, app, command, binary):
        self.app, self.plain_command, self.binary = app, command, app.path / binary
        self.start_over()

    def start_over(self):
        self.app.git("reset", "--quiet", "--hard")
        self.command = self.plain_command
        self.built = None

    def shell(self, line):
        return run("sh", "-c", line, cwd=self.app.path)

    def build(self):
        self.app.git("clean", "-fdxq")
        self.built = self.shell(self.command)

    def add_flags(self, flags, place):
        self.place = place
        if "Makefile's flags" in place:
            self.app.replace("Makefile", "\n\n", f"\nCFLAGS += {flags}\nLDFLAGS += {flags}\n\n")
        elif "add_compile_options() and add_link_options(), before the targets" in place:
            self.app.replace("CMakeLists.txt", "add_executable", f"add_compile_options({flags})\n"
                             f"add_link_options({flags})\nadd_executable")
        elif "add_project_arguments() and add_project_link_arguments()" in place:
            given = f"({flags.split()}, language: 'c')\n"
            self.app.replace("meson.build", "executable", f"add_project_arguments{given}"
                             f"add_project_link_arguments{given}executable")
        elif "that configure gets (unset, the first two are -g -O2)" in place:
            self.configure(f"CFLAGS='-g -O2 {flags}' LDFLAGS='{flags}'")
        else:
            assert "RUSTFLAGS" in place
            self.command = f"RUSTFLAGS='{flags}' {self.command}"

    def configure(self, options):
        self.command, count = re.subn(r"cmake(?= -B)|meson setup|\./configure",
                                      rf"\g<0> {options}", self.command)
        assert count == 1

    def set_in_profile(self, setting, section):
        self.app.replace("Cargo.toml", f"{section}\nopt-level = 2", f"{section}\n{setting}" + (
            "" if setting.startswith("opt-level") else "\nopt-level = 2"))

    def follow(self, advice):
        for line in advice.splitlines():
            if said := re.match(r"1\. Add `(.+?)` to (.+), and build from clean\.", line):
                self.add_flags(*said.groups())
                self.build()
            elif line.startswith("2. Run `"):
                for command in re.findall("`(.+?)`", line):
                    self.shell(command)
            elif said := re.fullmatch(r"3\. Build from clean .*, with `(.+)` instead\.", line):
                self.start_over()
                self.add_flags(said[1], self.place)
            elif said := re.fullmatch(r"Add `(.+?)` to (.+)\.", line):
                self.add_flags(*said.groups())
            elif said := re.match(r"Configure with `(.+?)`", line):
                self.configure(said[1])
            elif said := re.fullmatch(r"Set `(.+)` under (\S+) in the top Cargo\.toml\.", line):
                self.set_in_profile(*said.groups())
            elif said := re.fullmatch(r"Make any static library with `(.+)` in place .*", line):
                if self.command == "make":
                    self.app.replace("Makefile", "\tar ", f"\t{said[1]} ")
            else:
                assert line.startswith("Repeat all three"), line
        self.build()

    def effects(self):
        """The program's gain, and the levels at which its files were optimized."""
        gain = float(re.search(r"TPS: (\S+)", run(self.binary).stdout)[1]) / 1000
        if "cargo" in self.command:
            return gain, set(re.findall(r"opt-level=(\d)", self.built.stderr))
        units = run("readelf", "--debug-dump=info", self.binary).stdout
        return gain, set(re.findall(r"DW_AT_producer.* -O(\d)", units))


@pytest.fixture(scope="module", params=PROJECTS)
def advised(request, shared_home, tmp_path_factory):
    """A project's reader, and its tunings."""
    command, binary, files = PROJECTS[request.param]
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")
    with Tunable(shared_home, tmp_path_factory.mktemp("advice") / "app") as app:
        app.git("rm", "--quiet", "Makefile")
        for name, text in files.items():
            app.write(name, text)
        app.build_with(command, binary)
        app.choose("[lto, o3, pgo]")
        yield Reader(app, command, binary), tunings_of(app.start())


@pytest.mark.parametrize("name, gain, level", [
    (None, 1, "2"), ("lto", LTO, "2"), ("o3", 1, "3"), ("pgo", PGO, "2")],
    ids=["none", "lto", "o3", "pgo"])
def test_following_it_takes_effect(advised, tmp_path, name, gain, level):
    reader, tunings = advised
    if name and "install llvm" in (tunings[name]["detail"] or ""):
        pytest.skip(tunings[name]["detail"])
    reader.start_over()
    reader.follow(tunings[name]["keep"].replace("DIR", str(tmp_path)) if name else "")
    assert reader.effects() == (approx(gain), {level})
