"""What a session makes of its samples: leads, flame graphs, expected gains and evidence."""

import os
import re
from pathlib import Path

import pytest

from planted import stacks_in
from projects import Project, by_patch, give_away, stranger_home

SOURCE = r"""#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define KEPT __attribute__((noinline))

static volatile unsigned sink;
static double planned_ms;

KEPT unsigned tiny(unsigned x)
{
    for (int i = 0; i < 40; i++)
        x = x * x + i;
    return x;
}

KEPT double used_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* The figure that is printed comes from these, so it has no noise. */
KEPT double plan(double ms)
{
    planned_ms += ms;
    return used_ms() + ms;
}

static inline __attribute__((always_inline)) void scan(void)
{
    for (double end = plan(60); used_ms() < end;)
        for (int i = 0; i < 2000; i++)
            sink = tiny(sink);
}

KEPT void touch(void)
{
    for (double end = plan(30); used_ms() < end;) {
        char *pages = mmap(0, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int at = 0; at < 1 << 20; at += 4096)
            pages[at] = 1;
        munmap(pages, 1 << 20);
    }
}

KEPT void *spin(void *unused)
{
    for (volatile unsigned turns = 0;; turns++) {
    }
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count > 1)
        pthread_create(&thread, 0, spin, 0);
    scan();
    touch();
    printf("Average TPS: %.1f\nState: done\n", 1e6 / planned_ms);
}
"""

CONFIG = r"""build: {command: gcc -O2 -g -pthread app.c -o app, binary: app}
benchmark: {run: "{binary} %s"}
behavior: {digest: 'State: (\w+)', sanitizers: false}
hypotheses: {tunings: false, patches: patches}
"""


def plant(project, arguments=""):
    project.write("app.c", SOURCE)
    project.write("perfctl.yaml", CONFIG % arguments)
    project.write("patches/README", "")
    project.commit()


def leads(session):
    found = [h for h in session["hypotheses"] if h["source"] == "profile"]
    return sorted(found, key=lambda lead: -lead["expected_gain_pct"])


def share(session, frames):
    stacks = stacks_in(Path(session["artifacts"]["flamegraph-workers.folded"]))
    return sum(time for stack, time in stacks.items() if frames in stack) / sum(stacks.values())


def check_kernel(session):
    assert 0.1 < share(session, "[kernel") < 0.45
    assert share(session, "touch;[kernel: page faults]") > 0.08
    assert any(re.search(r"The kernel takes \d+%.*page faults", note) for note in session["notes"])
    assert "page faults" in next(h for h in leads(session) if h["targets"] == ["touch"])["detail"]


def test_a_patch_to_an_inlined_caller_is_expected_and_credited_with_its_callees(project):
    plant(project)
    project.edit_patch("scan", "app.c", "plan(60)", "plan(6)")
    session = project.start("--target-gain", "30%", status=0, env={"PERFCTL_SAMPLES": "1500"})
    assert any("count as their callers: tiny" in note for note in session["notes"])
    assert 0.5 < share(session, "main;scan;tiny") < 0.75
    check_kernel(session)
    patch = by_patch(session)["scan"]
    assert (patch["targets"], patch["reason"]) == (["scan"], "faster")
    assert 28 < patch["expected_gain_pct"] < 38
    assert re.search(r"Time in scan, with callees, fell: [\d.]+ ms -> [\d.]+ ms \(sampled\)\. "
                     r"What moved: tiny \([^)]*\)\.", patch["detail"])


def test_a_thread_that_nobody_waits_for_is_the_last_lead(project):
    plant(project, "spin")
    found = leads(project.start())
    places = [lead["targets"][0] for lead in found]
    assert places[:2] == ["tiny", "touch"]
    assert "hardly waits for" in found[places.index("spin")]["detail"]


@pytest.mark.long
@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests run as a plain user")
def test_a_plain_user_sees_the_kernels_share_and_who_faults(folder):
    with stranger_home(folder) as home, Project(home, folder / "project") as project:
        plant(project)
        give_away(home, folder)
        check_kernel(project.start(env={"PERFCTL_SAMPLES": "3000"}))
