"""The examples build, and their patches do what docs/examples/README.md says."""

import re
import shutil

import pytest

from programs import ROOT, run


def copy(name, tmp_path):
    folder = shutil.copytree(ROOT / "docs" / "examples" / name, tmp_path / name,
                             ignore=shutil.ignore_patterns("build", "target"))
    run("git", "init", "-q", cwd=folder)
    return folder


def digest(folder, build, *command):
    run(*build, cwd=folder)
    output = run(*command, cwd=folder).stdout
    assert float(re.search(r"Average TPS: ([\d.]+)", output)[1]) > 0
    return re.search(r"hash: (\w+)", output)[1]


def test_only_the_last_ledger_patch_changes_the_hash(tmp_path):
    folder = copy("ledger", tmp_path)
    steps = (["make", "build/ledger", "test"], "build/ledger", "apply-load", "--ledgers", "2")
    baseline = digest(folder, *steps)
    patches = sorted((folder / "patches").iterdir())
    same = []
    for patch in patches:
        run("git", "apply", patch, cwd=folder)
        same.append(digest(folder, *steps) == baseline)
    assert same == [True, True, True, True, False]


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_the_routes_patches_keep_the_hash(tmp_path):
    folder = copy("routes", tmp_path)
    build = ["cargo", "build", "--release", "--offline", "--locked", "--target-dir", "target"]
    baseline = digest(folder, build, "target/release/routes", "20")
    run("git", "apply", *sorted((folder / "patches").iterdir()), cwd=folder)
    assert digest(folder, build, "target/release/routes", "20") == baseline
