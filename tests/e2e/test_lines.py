"""A session shows the lines that take the time, though the project builds without -g."""

import html
import json
import re

from dashboards import Site
from programs import wait_for
from proposers import section

SOURCE = r"""#include <cstdio>
#include <ctime>
unsigned step(unsigned x);
unsigned table[4096];

template <typename T> __attribute__((noinline)) T walk(T at)
{
    for (int i = 0; i < 40000; i++) {
        at = table[(at * 31 + i) % 4093] ^ at / 3; // <b>`hot`</b>
    }
    return at;
}

__attribute__((noinline)) unsigned climb(unsigned at)
{
    for (int i = 0; i < 40000; i++) {
        at = step(at) % 4093 * 77 / 5;
    }
    return at;
}

typedef struct {
    unsigned first;
} Route;

struct Unused {
    int never;
};

__attribute__((noinline)) unsigned wrapper(unsigned at) { return climb(at) + 1; }
__attribute__((noinline)) unsigned north(unsigned at) { return wrapper(at) + 2; }
__attribute__((noinline)) unsigned south(unsigned at) { return wrapper(at) + 3; }

__attribute__((noinline)) void tour()
{
    const Route route = {table[7]}; // not Unused
    table[7] = north(walk<unsigned>(route.first)) + south(walk<unsigned long>(table[9]));
}

int main()
{
    while (clock() < CLOCKS_PER_SEC / 10) {
        tour();
    }
    puts("Average TPS: 10\nState: 1");
}
"""

CONFIG = r"""build:
  command: until test -e {gate}; do sleep 0.05; done; cd src && g++ -O2 -s -o ../app app.cc step.cc
  binary: app
benchmark:
  run: "{{binary}}"
behavior:
  digest: 'State: (\w+)'
  sanitizers: false
hypotheses:
  tunings: false
"""


def ask(project, tool, **arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
               "params": {"name": tool, "arguments": arguments}}
    answer = json.loads(project.perfctl("mcp", input=json.dumps(request)).stdout)
    return answer["result"]["content"][0]["text"]


def test_the_brief_mcp_and_the_dashboard_show_lines(project, tmp_path):
    gate = tmp_path / "shared" / "go"
    gate.parent.mkdir()
    project.write("src/app.cc", SOURCE)
    project.write("src/step.cc", "unsigned step(unsigned x) { return x % 4091 * 77 + 1; }\n")
    project.write("perfctl.yaml", CONFIG.format(gate=gate))
    project.share(gate.parent)
    session = project.start("--target-gain", "50%", "--detach", "--wait-for-patches",
                            status=0)["session"]
    assert "The profile is pending" in project.perfctl("hypothesis", "brief").stdout
    gate.touch()
    wait_for(lambda: project.json("status")["waiting_for"], "the leads")

    brief = project.perfctl("hypothesis", "brief").stdout
    assert "pending" not in section(brief, "Goal")
    assert re.search(r"of user time and .* of system time.*page faults.*peak memory is \d", brief)
    profile = section(brief, "Where the time goes")
    assert "walk<unsigned int>" in profile and "walk<unsigned long>" in profile
    assert re.search(r"% +\| src/app.cc:9 +\| `walk<.*at = table", profile)

    assert re.search(r"costliest stacks.*\n  - [\d.]+%: .*`tour` < `main`", brief), brief
    assert "With all that it calls: " in brief

    walk = ask(project, "call_graph", function="walk")
    assert re.search(r"\d% +[\d.]+% +9 +at = table", walk), walk
    assert re.search(r"- Line 8 \(.*%\): `loop not vectorized: ", walk), walk
    climb = ask(project, "call_graph", function="climb")
    assert re.search("- Line 17 .*`step not inlined: function body not available`", climb), climb
    assert "src/app.cc:9" in ask(project, "profile")

    site = Site(project.home)
    assert f'href="/sessions/{session}/source"' in site.get(f"/sessions/{session}").text
    page = site.get(f"/sessions/{session}/source").text
    assert "<b>`hot" not in page and "// <b>`hot`</b>" in html.unescape(page)
    first, second = site.json(f"/sessions/{session}/source?function=walk")["functions"]
    [file] = first["files"]
    assert max(file["lines"], key=lambda line: line["self_pct"])["line"] == 9
    assert first["name"] != second["name"] and file["file"] == "src/app.cc"
    assert site.json(f"/sessions/{session}/source?revision=9")["functions"] == []
    site.get(f"/sessions/{session}/source?revision=x", status=400)

    project.perfctl("hypothesis", "add", "--patch", "-", "--target", "climb", "--target", "tour",
                    input="--- /dev/null\n+++ b/src/tour.txt\n@@ -0,0 +1 @@\n+Tour less\n")
    tour = ask(project, "brief", hypothesis=len(project.json("hypothesis", "list")))
    assert re.search(r"### `walk<.*\n\n- Not a target, but `tour` spends time here", tour), tour
    for caller in "wrapper", "north", "south":
        assert f"### `{caller}`\n\n- Not a target, but the calls to `climb` come" in tour, tour
    types = section(tour, "Types that they use")
    assert "unsigned first;" in types and "never" not in types
    assert section(tour, "What their files import").count("#include <ctime>") == 1
