"""`perfctl init` in projects of Go, Python, Node and Java, and with benchmark harnesses."""

import os

import pytest

from projects import outcomes


def fill(project, files):
    for name, text in files.items():
        project.write(name, text)
    project.commit()


def without_tunings(project):
    with open(project.path / "perfctl.yaml", "a") as config:
        config.write("hypotheses: {patches: patches, tunings: false}\n")
    project.commit()


def go_package(name):
    return {f"{name}/{name}.go": f"package {name}\n\nfunc Twice(n int) int {{ return 2 * n }}\n",
            f"{name}/testdata/in": "1",
            f"{name}/{name}_test.go": f"""package {name}
import ("os"; "testing")
func TestTwice(t *testing.T) {{ if Twice(2) != 4 {{ t.Fail() }} }}
func Benchmark{name.title()}(b *testing.B) {{
    if _, err := os.Stat("testdata/in"); err != nil {{ b.Fatal(err) }}
    for i := 0; i < b.N; i++ {{ Twice(i) }}
}}
"""}


@pytest.mark.long
def test_go_gets_every_benchmark_and_its_tests(project):
    fill(project, {"go.mod": "module m\ngo 1.19\n", **go_package("one"), **go_package("two"),
                   "off/off_test.go": "//go:build never\n\npackage off\nfunc BenchmarkOff() {}\n"})
    assert "its 2 results as go" in project.perfctl("init").stderr
    config = project.json("check-config")
    assert (config["behavior"]["digest"], config["behavior"]["verify"]) == (None, "go test ./...")
    without_tunings(project)
    project.edit_patch("wrong", "two/two.go", "2 * n", "n")
    project.edit_patch("lax", "one/one_test.go", "t.Fail()", "")
    assert outcomes(project.start()) == {"wrong": ("rejected", "verify_failed"),
                                         "lax": ("rejected", "protected_path")}


@pytest.mark.long
def test_a_go_command_is_built_for_a_given_workload(project):
    fill(project, {"go.mod": "module m\ngo 1.19\n", **go_package("one"),
                   "cmd/hi/main.go": 'package main\nfunc main() { println("sum 3") }\n'})
    config = project.json("init", "--run", "./hi 3")
    assert (config["build"]["binary"], config["benchmark"]["run"]) == ("hi", "{binary} 3")


GOOGLE_BENCHMARK = {
    "Makefile": "micro: micro.cc sum.cc\n\tc++ -o $@ $^ -lbenchmark -lpthread\n",
    "sum.cc": "int sum(int n) { return n * (n - 1) / 2; }\n",
    "micro.cc": """#include <benchmark/benchmark.h>
int sum(int n);
static void Sum(benchmark::State &state) { for (auto _ : state) sum(9); }
BENCHMARK(Sum);
BENCHMARK_MAIN();
"""}


def test_a_harness_gives_the_metric_and_its_banner_is_no_check(project):
    fill(project, GOOGLE_BENCHMARK)
    assert "give --verify" in project.perfctl("init", status=2).stderr
    config = project.json("init", "--verify", "true")
    assert config["benchmark"]["metric"] == "google-benchmark"
    assert (config["behavior"]["digest"], config["protect"]) == (None, ["micro.cc"])


def test_a_python_package_is_measured_in_place_by_its_own_benchmarks(project):
    fill(project, {
        "pyproject.toml": '[project]\nname = "words"\n',
        "Makefile": "publish:\n\tfalse\n",
        "src/words/__init__.py": "def unique(words):\n    return sorted(set(words))\n",
        "tests/test_words.py": "from words import unique\n\n\ndef test_unique(benchmark):\n"
                               "    assert benchmark(unique, 'aba') == ['a', 'b']\n"})
    done = project.perfctl("init")
    config = project.json("check-config", "--run")
    assert "make" not in done.stderr and config["build"]["command"] is None
    assert config["benchmark"]["metric"] == "pytest-benchmark"
    assert "pytest" in config["behavior"]["verify"]
    assert config["protect"] == ["tests", "pyproject.toml"]


def test_a_node_package_keeps_what_its_build_makes(project):
    fill(project, {
        "package.json": """{"scripts": {"build": "mkdir -p dist && cp sum.js dist",
            "bench": "node bench/run.js", "test": "node sum.test.js"}}""",
        "sum.js": "exports.sum = n => n * (n - 1) / 2;\n",
        "sum.test.js": "require('assert').equal(require('./sum').sum(4), 6);\n",
        "bench/run.js": "console.log('sum', require('../dist/sum').sum(100));\n"})
    config = project.json("init")
    assert (config["build"]["binary"], config["build"]["outputs"]) == (None, ["dist"])
    assert config["behavior"]["verify"] == "npm test"
    assert config["protect"] == ["bench", "*.test.*", "package.json"]
    assert project.json("check-config", "--run")["output"]["digest"]["excerpt"] == "sum 4950"


def test_a_lone_script_is_the_program_whatever_its_name(project):
    fill(project, {"bench.sh": "echo Average TPS: 100\necho State: 7\n"})
    config = project.json("init")
    assert (config["benchmark"]["run"], config["protect"]) == ("sh bench.sh", [])
    assert "build:" not in (project.path / "perfctl.yaml").read_text()


def test_a_library_is_no_workload(project):
    fill(project, {"package.json": '{"scripts": {"test": "true"}}', "index.js": "exports.a = 1\n"})
    assert "as a library would" in project.perfctl("init", status=2).stderr


def test_a_library_that_a_script_loads_is_what_the_build_leaves(project):
    fill(project, {"Makefile": "libsum.so: sum.c\n\tcc -c -fPIC sum.c && cc -shared -o $@ sum.o\n",
                   "sum.c": "int sum(void) { return 45; }\n",
                   "bench.py": "import ctypes\nprint(ctypes.CDLL('./libsum.so').sum())\n"})
    assert project.json("init", "--run", "python3 bench.py")["build"]["outputs"] == ["libsum.so"]
    assert project.json("check-config", "--run")["output"]["digest"]["excerpt"] == "45"


# Maven and Gradle need a registry, so scripts stand in for them and for java.
JAVA = """#!/bin/sh
case "$*" in
"-cp "*/app-1.jar:*/dependency/\\*" org.openjdk.jmh.Main "*)
    test -e target/dependency/jmh.jar && echo "Sum.all  avgt  3  12.$$ ± 0.1  ns/op";;
"-cp "*/app.jar" org.x.App") echo sum 45;;
*) exit 1;;
esac
"""


@pytest.mark.parametrize("files, binary, metric, verify", [
    ({"pom.xml": "<dependency><artifactId>jmh-core</artifactId></dependency>",
      "mvnw": "mkdir -p target/dependency; echo META-INF/BenchmarkList > target/app-1.jar\n"
              "touch target/original-app-1.jar target/dependency/jmh.jar\n"},
     "target/app-1.jar", "jmh", "sh mvnw -B -q test"),
    ({"build.gradle": "", "gradlew": "mkdir -p build/libs; touch build/libs/app.jar\n"},
     "build/libs/app.jar", "wall", "sh gradlew --no-daemon -q test"),
], ids=["maven", "gradle"])
def test_a_jar_is_started_with_its_libraries(project, tmp_path, files, binary, metric, verify):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "java").write_text(JAVA)
    (tools / "java").chmod(0o755)
    fill(project, {**files, "src/test/java/AppTest.java": "@Test",
                   "src/main/java/App.java": "package org.x;\npublic static void main"})
    config = project.json("init", env={"PATH": f"{tools}:{os.environ['PATH']}"})
    assert (config["build"]["binary"], config["benchmark"]["metric"]) == (binary, metric)
    assert config["behavior"]["verify"] == verify and "**/src/test" in config["protect"]
