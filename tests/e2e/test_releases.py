"""What users stored with each release opens, whole, as a home and as a backup."""

import contextlib

import pytest
from pytest import approx

from dashboards import Site, psql
from programs import ROOT, run
from projects import Home, Toy, by_patch, outcomes, reachable_folder
from releases import RELEASES, Stored, build_release, view_columns, view_rows
from tunables import LTO, TCMALLOC, tunings_of

ACCEPTED = ("accepted", "faster")


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return build_release(RELEASES[request.param])


@pytest.fixture(scope="module")
def stored(release):
    with reachable_folder() as folder:
        yield Stored(release, folder)


class Upgraded:
    """A home under today's perfctl, and what it showed before anything more was done there."""

    def __init__(self, stored, home):
        self.stored, self.home = stored, home
        self.columns = view_columns(home)
        self.rows = view_rows(home, stored.columns)
        self.waived = home.sql("SELECT gate FROM gates WHERE waived")
        self.documents = stored.read_documents(home)

    def json(self, name, *arguments, **options):
        return self.home.json(*arguments, cwd=self.stored.projects[name].path, **options)

    def resume(self, name, **options):
        return self.json(name, "resume", self.stored.sessions[name]["session"], **options)


@pytest.fixture(scope="module", params=["home", "backup"])
def upgraded(request, stored):
    with contextlib.ExitStack() as stack:
        if request.param == "home":
            home = stack.enter_context(Home(stored.folder))
        else:
            home = stack.enter_context(Home(stack.enter_context(reachable_folder())))
            home.perfctl("db", "restore", stored.backup)
        yield Upgraded(stored, home)


def losses(old, new, path, compare_values):
    """Where `new` lacks a key of `old`, or a value."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [loss for key in old for loss in (
            losses(old[key], new[key], f"{path}.{key}", compare_values) if key in new
            else [f"{path} lacks {key}"])]
    if isinstance(old, list) and isinstance(new, list) and (
            len(old) == len(new) or not compare_values):
        return [loss for index, pair in enumerate(zip(old, new))
                for loss in losses(*pair, f"{path}[{index}]", compare_values)]
    return [f"{path} was {old!r}, and is {new!r}"] if compare_values and old != new else []


def test_the_release_stored_what_these_tests_are_about(stored):
    assert {name: session["status"] for name, session in stored.sessions.items()
            if "hypotheses" in session} == {
        "finished": "gap_remaining", "paused": "paused", "held": "gap_remaining", "tuned": "paused"}
    assert outcomes(stored.sessions["paused"]) == {
        "parse": ACCEPTED, "check": ("testing", None), "store": ("pending", None)}
    assert outcomes(stored.sessions["held"])["held"] == ("investigate", "outside_state")
    assert {"accepted", "testing"} <= {t["status"] for t in stored.sessions["tuned"]["tunings"]}
    assert stored.sessions["bisected"]["commit"] is not None
    assert {view for view, rows in stored.rows.items() if not rows} == {"users"}


def test_released_migrations_are_unchanged(release):
    released = release.parents[2] / "controller/store/migrations"
    paths = sorted(released.glob("*.sql"))
    assert paths
    for path in paths:
        run("cmp", path, ROOT / "controller/store/migrations" / path.name)


def test_every_view_keeps_its_columns_rows_and_values(stored, upgraded):
    assert {view: upgraded.columns[view][:len(names)]
            for view, names in stored.columns.items()} == stored.columns
    assert upgraded.rows == stored.rows


def test_json_keeps_its_keys_and_commands_their_values(stored, upgraded):
    """A page's document also tells the time, and what the controller is doing."""
    assert [loss for name, old in stored.documents.items()
            for loss in losses(old, upgraded.documents[name], name, name[0] != "/")] == []


def test_old_trials_get_the_gates_that_their_pages_showed(stored, upgraded):
    def judged(documents, name):
        """The release only pointed to the verdict for the gates beside the one that held."""
        return [(gate["gate"], "passed" if "objects too" in (gate["detail"] or "")
                 else gate["outcome"]) for gate in documents[name]["gates"]]

    pages = [name for name, page in stored.documents.items() if "/hypotheses/" in name
             and page["reason"] not in (None, "dropped") and not page["approved"]]
    assert len(pages) >= 10
    assert ({name: judged(upgraded.documents, name) for name in pages}
            == {name: judged(stored.documents, name) for name in pages})
    assert upgraded.waived == [{"gate": "outside"}]


def test_old_runs_get_their_readings(upgraded):
    assert upgraded.home.sql("""
        SELECT DISTINCT ARRAY(SELECT value FROM readings m
                              WHERE (m.task, m.run) = (r.task, r.run) ORDER BY metric)
                        = ARRAY[user_ns + system_ns, peak_memory_bytes, tps, wall_ns] AS same
        FROM runs r""") == [{"same": True}]


def test_every_page_and_report_is_drawn(stored, upgraded, tmp_path):
    site = Site(upgraded.home)
    for route in (name for name in stored.documents if name[0] == "/"):
        assert "</html>" in site.get("/" if route == "/sessions" else route).text
    session = stored.sessions["finished"]["session"]
    upgraded.home.perfctl("report", session, "--html", tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert "parse" in upgraded.home.perfctl("hypothesis", "brief", "--session", session).stdout


def test_the_paused_session_resumes(upgraded):
    session = upgraded.resume("paused", status=3)
    assert {name: status for name, (status, _) in outcomes(session).items()} == dict.fromkeys(
        ("parse", "check", "store"), "accepted")
    assert session["final_tps"] == approx(1000 / 0.007, rel=1e-4)


def test_the_held_patch_can_be_accepted(stored, upgraded):
    held = by_patch(stored.sessions["held"])["held"]
    assert upgraded.json("held", "hypothesis", "accept", held["number"], "--session",
                         held["session"])["status"] == "accepted"


def test_the_tunings_go_on(stored, upgraded):
    session = upgraded.resume("tuned", status=3)
    assert {name for name, t in tunings_of(session).items() if t["in_effect"]} == {
        "lto", "tcmalloc"}
    assert session["final_tps"] / session["baseline_tps"] == approx(LTO * TCMALLOC)
    message = stored.projects["tuned"].git("log", "--grep=^Optimize with tcmalloc: ",
                                           session["branch"])
    assert "To keep the gain without perfctl:\n    Install libtcmalloc" in message
    assert tunings_of(session)["huge-pages"]["status"] == "skipped"


def test_old_tunings_have_the_properties_of_new_ones(stored, upgraded):
    def properties(session):
        return psql(upgraded.home, f"""
            SELECT priority, has_targets, first_look_pairs, settings, message FROM hypothesis
            WHERE session = '{session["session"]}' AND source = 'tuning' ORDER BY title""")

    new = upgraded.json("tuned", "start", "--target-gain", "1%")
    assert "{tcmalloc=true}" in properties(new)
    # The release's advice named the package and the library of Debian 12 alone.
    old = properties(stored.sessions["tuned"]).replace("libmimalloc2.0", "libmimalloc-dev")
    assert old.replace("libmimalloc.so.2", "libmimalloc.so") == properties(new)


def test_the_series_grows_around_its_old_reference(stored, upgraded):
    commit = stored.projects["tracked"].commit()
    last = upgraded.json("tracked", "track", "--pairs", "8", commit)[-1]
    assert (last["session"], last["ratio"]) == (stored.sessions["tracked"]["session"], approx(0.5))


def test_a_name_that_no_release_stored_is_an_error_of_its_session_alone(stored, upgraded):
    session = stored.sessions["finished"]["session"]
    psql(upgraded.home, f"UPDATE task SET purpose = 'divine' WHERE session = '{session}'"
                        " AND purpose = 'baseline'")
    failed = upgraded.resume("finished", status=1)
    assert failed["status"] == "failed" and "purpose 'divine'" in failed["detail"]
    assert outcomes(failed) == outcomes(stored.sessions["finished"])
    assert upgraded.json("held", "status")["status"] == "gap_remaining"


def test_a_damaged_config_does_not_stop_the_upgrade(release, folder):
    with Home(folder, release) as home:
        session = Toy(home, folder / "toy").start("--target-tps", "1", status=0)["session"]
        psql(home, "UPDATE session SET config = substr(config, 1, 30)")
    with Home(folder) as home:
        assert [row["session"] for row in home.json("list")] == [session]
