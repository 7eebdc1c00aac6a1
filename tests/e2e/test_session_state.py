"""Gains that come from the host's state, and not from a patch."""

import os
import shutil

from projects import outcomes


def test_a_new_compiler_is_not_taken_for_a_patchs_gain(toy, tmp_path):
    compiler = tmp_path / "bin/gcc"
    compiler.parent.mkdir()
    original = f'#!/bin/sh\nexec {shutil.which("gcc")} "$@"\n'
    compiler.write_text(original)
    compiler.chmod(0o755)
    toy.configure("  transactions:", "  trace_run: 'true'\n  transactions:")
    toy.start(env={"PATH": f"{compiler.parent}:{os.environ['PATH']}"})
    compiler.write_text(original + "# upgraded\n")
    toy.speed_up_parse()
    assert "compilers or the C library have changed" in toy.perfctl("resume", status=1).stderr
    assert outcomes(toy.json("status")) == {"parse": ("pending", None)}
    compiler.write_text(original)
    assert outcomes(toy.json("resume", status=3)) == {"parse": ("accepted", "faster")}


def test_revisions_that_different_compilers_built_are_not_compared(toy, tmp_path):
    compiler = tmp_path / "bin/clang"
    compiler.parent.mkdir()
    compiler.write_text("#!/bin/sh\n")
    toy.share(compiler.parent)
    toy.configure("command: make", f"command: make && echo upgraded >> {compiler}")
    toy.replace("toy.c", "spend(24)", "spend(4)")
    toy.commit()
    done = toy.perfctl("compare", "--revs", "HEAD^", "HEAD", status=1,
                       env={"PATH": f"{compiler.parent}:{os.environ['PATH']}"})
    assert "compilers or the C library have changed" in done.stderr and "Faster" not in done.stdout
