"""Runs every target of tests/fuzz on the seeds that its script makes, and briefly fuzzes it."""

import fcntl
import os
import re
import runpy
import shutil

import pytest

from programs import BIN, ROOT, run

BUILD = ROOT / "build-fuzz"
TARGETS = sorted((ROOT / "tests" / "fuzz").glob("*/*.c"))
SECONDS = int(os.environ.get("PERFCTL_FUZZ_SECONDS", "1"))


def build(name):
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (BUILD / "build.ninja").exists():
            cache = ["-DCMAKE_C_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
            run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DCMAKE_C_COMPILER=clang",
                "-DPERFCTL_FUZZ=ON", "-DPERFCTL_SANITIZE=address,undefined", *cache)
        run("cmake", "--build", BUILD, "--target", name, timeout=900)
    return BUILD / "bin" / name


def write_seeds(source, scratch):
    corpus = scratch / "corpus"
    corpus.mkdir()
    seeds = runpy.run_path(str(source.with_suffix(".py")))["seeds"](scratch)
    assert seeds
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    return corpus, len(seeds)


def environment(scratch):
    return {**os.environ, "G_SLICE": "always-malloc", "TMPDIR": str(scratch)}


@pytest.mark.parametrize("source", TARGETS, ids=lambda source: source.stem)
def test_fuzz_target_takes_its_seeds(source, tmp_path):
    corpus, count = write_seeds(source, tmp_path)

    done = run(BIN / "replay", source.stem, *corpus.iterdir(), cwd=tmp_path,
               env=environment(tmp_path))

    assert f"Replayed {count} inputs" in done.stdout


@pytest.mark.long
@pytest.mark.parametrize("source", TARGETS, ids=lambda source: source.stem)
def test_parser_survives_fuzzing(source, tmp_path):
    fuzzer = build(f"fuzz_{source.stem}")
    corpus, count = write_seeds(source, tmp_path)

    done = run(fuzzer, corpus, f"-max_total_time={SECONDS}", "-timeout=20", "-seed=1",
               f"-artifact_prefix={tmp_path}/", timeout=SECONDS + 120, cwd=tmp_path,
               env=environment(tmp_path))

    assert int(re.search(r"Done (\d+) runs", done.stderr)[1]) > count
