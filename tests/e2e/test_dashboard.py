"""The dashboard and the reports of one real session, over HTTP and in a browser."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from urllib.parse import urlencode

import pytest

from browser import Browser
from dashboards import Site, add_intervals, psql, psql_command
from programs import ROOT, wait_for
from projects import Home, Toy, by_patch, reachable_folder

MARKUP = "<img src=x onerror=alert(1)></title></pre>\"'&amp; | *b* [a](b) @ada #7"
FUNCTION = "<u>store</u>"
TABS = ["/", "/history", "/profiles", "/fleet"]
PLANTED = "document.querySelectorAll('img, u, [onerror]').length"


@pytest.fixture(scope="module")
def toy():
    with reachable_folder() as folder, Home(folder) as home, Toy(home, folder / "toy") as toy:
        toy.site = Site(home)
        toy.empty_pages = {path: toy.site.get(path).text for path in TABS}
        toy.replace("toy.c", "HOT static unsigned store",
                    f'static unsigned store(unsigned) __asm__("\\"{FUNCTION}\\"");\n'
                    "HOT static unsigned store")
        toy.configure("build:", f"name: {json.dumps(MARKUP)}\n"
                                f"categories: {{{json.dumps(MARKUP)}: [check]}}\nbuild:")
        toy.edit_patch("parse", "toy.c", "spend(24);", f"spend(4); // {MARKUP}", MARKUP)
        toy.edit_patch("slow", "toy.c", "spend(12)", "spend(28)")
        toy.edit_patch("wrong", "toy.c", "* 31 + 2", "* 31 + 5")
        toy.edit_patch("broken", "toy.c", "/* set-up */", "\n#error <u>no</u>\n")
        toy.session = toy.start("--target-gain", "300%")
        toy.page = f"/sessions/{toy.session['session']}"
        toy.pages = {name: f"{toy.page}/hypotheses/{hypothesis['number']}"
                     for name, hypothesis in by_patch(toy.session).items()}
        toy.replace("toy.c", "spend(12)", "spend(52)")
        toy.git("commit", "--quiet", "--all", "--message", MARKUP)
        toy.commit()
        toy.perfctl("track", "--pairs", "8", "HEAD~2", "HEAD~1", "HEAD")
        add_intervals(home, toy.session["session"], 100, {"service": MARKUP})
        add_intervals(home, toy.session["session"], 10, {"service": "other"})
        yield toy


@pytest.fixture(scope="module")
def browser(toy, tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    started.call("Page.enable")
    started.call("Page.addScriptToEvaluateOnNewDocument", source="""addEventListener(
        "securitypolicyviolation", (event) => { throw new Error(event.violatedDirective); })""")
    with started.going_to(f"{toy.site.origin}/"):  # without the token
        started.call("Page.navigate", url=toy.site.url)
    yield started
    started.close()


@pytest.fixture
def page(browser):
    yield browser
    assert not browser.errors


def text(page, selector):
    return page.evaluate(f"document.querySelector({json.dumps(selector)})?.textContent ?? ''")


def count(page, selector):
    return page.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length")


def stored_pairs(toy, patch):
    """On a noisy host, the clock check asks for more than the verdict took."""
    number = by_patch(toy.session)[patch]["number"]
    return len(toy.rows("runs", toy.session, f"hypothesis = {number} AND side = 'candidate' AND "
                        "purpose IN ('compare', 'recheck') AND set_aside IS NULL"))


def wait_for_flame(page):
    wait_for(lambda: count(page, "iframe[height]") and not count(page, ".loading"), "the picture")
    return "document.querySelector('iframe').contentDocument"


def subtitle(svg):
    return re.search(r'id="subtitle"[^>]*>([^<]*)', svg)[1]


def test_empty_pages_say_what_to_type(toy):
    for path, command in zip(TABS, ["start", "track", "profile --continuous", "start"]):
        assert f"<pre>perfctl {command}" in toy.empty_pages[path]


@pytest.mark.long
def test_before_and_after_are_grouped_alike(shared_home, tmp_path):
    """toy.c is split into its functions only while it has nearly all the time."""
    with Toy(shared_home, tmp_path / "toy") as toy:
        source = (toy.path / "toy.c").read_text()
        for old, new in [("spend(24)", "spend(400)"), ("STORE_MS", "12"),
                         ("parse(", "alpha("), ("check(", "beta("), ("store(", "omega("),
                         ("HOT static unsigned om", '#line 1 "other.c"\nHOT static unsigned om')]:
            source = source.replace(old, new)
        toy.write("toy.c", source)
        toy.configure("behavior:", "behavior:\n  verify: ./toy")
        toy.edit_patch("alpha", "toy.c", "spend(400)", "spend(16)")
        session = toy.start("--target-gain", "100%", status=0)
        assert session["profile"][0]["name"] == "alpha"
        assert "toy.c" in [row["name"] for row in session["final_profile"]]
        site, path = Site(shared_home), f"/sessions/{session['session']}"
        after = {row["name"]: row["self"] for row in site.json(path)["final_by_baseline_category"]}
        assert "toy.c" not in after and after["alpha"] > 0 and after["beta"] > 0
        assert sum(after.values()) == pytest.approx(
            sum(row["self"] for row in session["final_profile"]), abs=100)
        for page in (path, f"{path}/report.html"):
            bars = dict(re.findall(r'class="name">(\S+) <small>.*?&rarr; <b>(.*?)</b>',
                                   site.get(page).text))
            assert "toy.c" not in bars and "gone" not in (bars["alpha"], bars["beta"])


def test_data_needs_the_token_the_right_host_and_get(toy):
    site = toy.site
    for path in ["/", "/api/sessions", "/metrics", "/tasks/1/log", f"{toy.page}/report.html",
                 f"{toy.page}/flame.svg", "/?token=", f"/?token={site.token[:-1]}", "/nothing"]:
        assert site.ask(path).status == 401, path
    assert site.ask("/", Authorization=f"Bearer {'0' * len(site.token)}").status == 401
    assert site.ask("/healthz").text == "ok\n"

    first = site.ask(f"/?token={site.token}")
    assert first.status == 200 and site.token not in first.text
    assert "HttpOnly" in first.headers["Set-Cookie"]
    assert first.headers["Referrer-Policy"] == "no-referrer"
    assert "default-src 'none'" in first.headers["Content-Security-Policy"]
    assert "unsafe" not in first.headers["Content-Security-Policy"]
    assert site.ask("/fleet", Cookie=first.headers["Set-Cookie"].split(";")[0]).status == 200

    for host in ["other.invalid", "localhost.other.invalid", "127.0.0.1@other.invalid", ""]:
        site.get("/", status=403, Host=host)
    for host in ["LOCALHOST:1", "[::1]:80"]:
        site.get("/", Host=host)
    for method in ["POST", "PUT", "DELETE"]:
        assert site.ask(f"/?token={site.token}", method).status == 405
    assert not any(site.token in log.read_text() for log in toy.home.path.glob("logs/*"))


def test_bad_requests_name_what_is_wrong(toy):
    for path, status, words in [
            ("/sessions/zz", 404, "no session 'zz'"), ("/sessions/%ff%27", 404, "no session"),
            (f"{toy.page}/hypotheses/99999999999", 404, "no hypothesis 99999999999"),
            (f"{toy.page}/hypotheses/x", 404, "nothing at"), ("/sessions?limit=0", 400, "'limit'"),
            ("/sessions?status=good", 400, "one of running"), ("/profiles?label=a", 400, "'label'"),
            ("/profiles?since=soon", 400, "'since'"), ("/history?before=-1", 400, "'before'"),
            ("/profiles?since=1h&until=2h", 400, "earlier than")]:
        assert words in toy.site.json(path, status=status)["error"]
        toy.site.get(path, status=status)
    assert "not profiled" in toy.site.get(f"{toy.page}/flame.svg?revision=99", status=404).text
    toy.site.get(f"{toy.page}/artifacts/..%2F..%2Fenvironment", status=404)
    toy.site.get(f"{toy.page}/artifacts/uftrace.data", status=404)


def test_documents_agree_with_the_commands(toy):
    site = toy.site
    assert site.json(toy.page).items() >= toy.json("status").items()
    newest = site.json("/sessions?limit=1")
    older = site.json(f"/sessions?limit=1&after={newest['next']}")
    assert [found["sessions"][0]["kind"] for found in (newest, older)] == ["track", "optimize"]
    assert older["next"] is None and older["sessions"][0]["patches_accepted"] == 1
    assert site.json("/sessions?status=failed")["sessions"] == []

    def gates(name):
        return [gate["outcome"] for gate in site.json(toy.pages[name])["gates"]
                if gate["gate"] != "sanitizers"]
    assert gates("parse") == ["passed"] * 3 + ["skipped"] + ["passed"] * 6
    assert gates("slow") == ["passed"] * 3 + ["skipped", "failed"] + ["not_reached"] * 5
    assert gates("wrong") == ["passed"] * 2 + ["failed", "skipped"] + ["not_reached"] * 6
    assert gates("broken") == ["passed", "failed", "not_reached", "skipped"] + ["not_reached"] * 6
    assert ">memory</td>" in site.get(toy.pages["parse"]).text
    parse = site.json(toy.pages["parse"])
    assert [(pair["baseline_tps"], pair["candidate_tps"]) for pair in parse["measured_pairs"]] == (
        [(25000, 50000)] * stored_pairs(toy, "parse"))

    commits = site.json("/history")["commits"]
    assert [row["ratio"] for row in commits] == [row["ratio"] for row in toy.json("history")]
    assert site.json("/history?before=3&limit=1")["commits"] == commits[1:2]
    buckets = site.json("/profiles?since=24h&label=service%3Dother")["buckets"]
    assert sum(bucket["intervals"] for bucket in buckets) == 10
    assert {bucket["cores"] for bucket in buckets} == {0.5}
    assert "What changed" in site.get("/profiles/flame.svg?since=30m&diff=1").text

    metrics = site.get("/metrics").text
    assert 'perfctl_sessions{kind="optimize",status="gap_remaining"} 1\n' in metrics
    assert 'perfctl_hypotheses{status="rejected"} 3\n' in metrics
    assert all(re.fullmatch(r'# .*|\w+\{(\w+="[^"]*",?)+\} [-+.e\d]+', line)
               for line in metrics.splitlines())


@pytest.mark.parametrize("now, before", [(30, 9), (800, 370)])
def test_a_period_is_compared_as_the_commands_compare_it(toy, tmp_path, now, before):
    """The service never changes, but only the end of the earlier period was sampled."""
    label = f"steady={now}"
    add_intervals(toy.home, toy.session["session"], now + before, {"steady": str(now)}, seconds=1,
                  ending="2020-01-01 12:00Z")
    since = (datetime(2020, 1, 1, 12) - timedelta(seconds=now)).isoformat() + "Z"
    until = "2020-01-01 12:00Z"
    each = toy.home.json("flame", "--label", label, cwd=tmp_path)["total"] / (now + before)
    psql(toy.home, f"UPDATE continuous_profile SET cpu_ns = {each} WHERE labels ? 'steady'")
    toy.home.perfctl("flame", "--label", label, "--since", since, "--until", until,
                     "--diff-since", "2020-01-01 11:00Z", "--flamegraph", tmp_path / "diff.svg")
    query = urlencode({"label": label, "since": since, "until": until, "diff": 1})
    shown = subtitle(toy.site.get(f"/profiles/flame.svg?{query}").text)
    figures = re.match(r"(.*) → (.*) \((same|[-+]?0.0%)\)", shown)
    assert figures and figures[1] == figures[2] and "scaled" in shown
    assert subtitle((tmp_path / "diff.svg").read_text()).startswith(f"{figures[1]} → {figures[2]} ")
    assert ("one interval of every" in shown) == (now > 360)


@pytest.mark.parametrize("choice", [
    [("since", "2h ago"), ("until", "now")], [("since", "2021-02-03")],
    [("since", "2021-02-03 04:05")], [("since", "tuesday")],
    [("label", "service=api"), ("label", "service=other")], [("label", "a=b,c=d")]])
def test_times_and_labels_are_read_as_the_commands_read_them(toy, choice):
    said = toy.home.perfctl("analyze", *(f"--{name}={value}" for name, value in choice),
                            status=(0, 2))
    answer = toy.site.json(f"/profiles?{urlencode(choice)}", status=400 if said.returncode else 200)
    assert re.sub("'(label|since)'", r"--\1", answer.get("error", "")) in said.stderr


def test_labels_are_offered_from_the_whole_period(toy):
    session = toy.session["session"]
    add_intervals(toy.home, session, 1, {"zone": "rare"}, ending="2019-01-01 01:00Z")
    add_intervals(toy.home, session, 2100, {}, seconds=1, ending="2019-01-01 12:00Z")
    psql(toy.home, "UPDATE continuous_profile SET labels = jsonb_build_object('host', id::text) "
                   "WHERE labels = '{}' AND started_at < '2019-06-01'")
    offered = toy.site.json("/profiles?since=2018-12-01&until=2019-02-01")["known_labels"]
    assert "zone=rare" in offered and len(offered) == 60


def test_a_function_has_one_self_time_on_a_patch_s_page(toy):
    """The gate's figure differs from the trace's if it counts samples, or time in callers."""
    parse = by_patch(toy.session)["parse"]
    change = (f"UPDATE hypothesis SET self_after_ns = {{}} WHERE session = '{parse['session']}' "
              f"AND number = {parse['number']}")
    psql(toy.home, change.format(1530000))
    try:
        bars = re.findall(r'class="name">parse <small>.*?<b>(.*?)</b>',
                          toy.site.get(toy.pages["parse"]).text)
        shown = toy.perfctl("hypothesis", "show", parse["number"], "--session", parse["session"])
    finally:
        psql(toy.home, change.format(parse["self_after_ns"]))
    assert bars == ["1.53 ms"] and "-> 1.53 ms" in shown.stdout


def test_a_stalled_page_does_not_hold_up_the_controller(toy):
    with ThreadPoolExecutor() as threads, subprocess.Popen(
            psql_command(toy.home), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            text=True) as locker:
        print("BEGIN; LOCK continuous_profile; SELECT 1;", file=locker.stdin, flush=True)
        locker.stdout.readline()
        stalled = threads.submit(toy.site.get, "/profiles")
        wait_for(lambda: psql(toy.home, "SELECT 1 FROM pg_locks WHERE NOT granted"), "the page")
        assert toy.json("status")["status"] == "gap_remaining"
        toy.site.get(toy.page)
        assert not stalled.done()
    assert "CPU over time" in stalled.result().text


def test_markup_stays_text_and_every_page_fits_a_phone(toy, page):
    for path in ["/", toy.page, toy.pages["parse"], "/history", "/profiles", "/fleet"]:
        page.open(toy.site.origin + path, width=360)
        assert (MARKUP in text(page, "main")) == (path != "/fleet"), path
        assert page.evaluate(PLANTED) == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path

    page.open(toy.site.origin + toy.pages["broken"])
    page.evaluate("document.querySelector('.task').scrollIntoView()")
    page.click("document.querySelector('.task summary')")
    wait_for(lambda: "#error <u>no</u>" in text(page, ".task .log"), "the build's log")
    assert page.evaluate(PLANTED) == 0


def test_a_hypothesis_shows_its_diff_its_pairs_and_a_flame_graph_that_works(toy, page):
    page.open(toy.site.origin + toy.pages["parse"])
    assert text(page, ".diff .removed td:last-child") == "-    spend(24);"
    assert text(page, ".diff .added td:last-child") == f"+    spend(4); // {MARKUP}"
    line = (toy.path / "toy.c").read_text().splitlines().index("    spend(24);") + 1
    assert text(page, ".diff .removed td") == str(line)
    assert count(page, ".mark.pair") == stored_pairs(toy, "parse")
    assert text(page, "#stats .value").startswith("+100.0%")
    shown = re.fullmatch(r"([\d.]+) ms → ([\d.]+) ms", text(page, "#self-time .figure")).groups()
    stored = [by_patch(toy.session)["parse"][key] for key in ("self_before_ns", "self_after_ns")]
    assert [float(ms) * 1e6 for ms in shown] == pytest.approx(stored, rel=0.01)

    flame = wait_for_flame(page)
    assert FUNCTION in page.evaluate(f"{flame}.getElementById('frames').textContent")
    page.evaluate(f"""{flame}.querySelector('#frames g:last-child rect')
                      .dispatchEvent(new MouseEvent('click', {{bubbles: true}}))""")
    assert not page.evaluate(f"{flame}.getElementById('reset').disabled")


@pytest.mark.parametrize("task, words", [
    ("role = 'measure'", "its turn on its measure host local-measure"),
    ("role = 'measure', waiting_for = 'an agent of its own'", "an agent of its own"),
    ("role = 'measure', trouble = 'one: no room'", "another try, after trouble on one: no room"),
    ("preferred_agent = 'warm', preferred_for_ns = 1e12, queued_at = now()",
     "its turn on warm, which has the build that it starts from"),
    ("preferred_agent = 'warm', preferred_for_ns = 1", "its turn on an agent with the role build"),
    ("role = 'trace', labels = '{pool=quiet, rack=7}'",
     "its turn on an agent with the role trace and pool=quiet, rack=7"),
    ("role = 'trace', ahead = true",
     "its turn on an agent with the role trace, on another machine than local-measure"),
    ("role = 'build'; UPDATE session SET architecture = 'riscv64'",
     "its turn on an agent with the role build on riscv64"),
    ("role = 'build'; UPDATE session SET toolchain = 'another'",
     "its turn on an agent with the role build that has the same compilers as local-build")])
def test_the_fleets_queue_says_what_a_task_waits_for(toy, task, words):
    """The controller never sees the queued task, since no agent would let it wait."""
    document = (ROOT / "controller/store/documents/page_fleet.sql").read_text()
    fleet = json.loads(psql(toy.home, f"""
        BEGIN;
        UPDATE task SET status = 'queued'
        WHERE id = (SELECT min(id) FROM task WHERE session = '{toy.session["session"]}');
        UPDATE task SET {task};
        {document};
        ROLLBACK"""))
    assert [row["waiting_for"] for row in fleet["queue"]] == [words]


def test_a_typed_label_leads_to_a_flame_graph_that_follows_and_keeps_its_place(toy, page):
    def shown(identifier, part="textContent"):
        return page.evaluate(f"{wait_for_flame(page)}.getElementById('{identifier}').{part}")

    add_intervals(toy.home, toy.session["session"], 1, {"live": "yes"})
    page.open(f"{toy.site.origin}/profiles")
    page.click("document.getElementById('label')")
    page.type("live=yes")
    with page.going_to(f"{toy.site.origin}/profiles?since=1h&until=&label=live%3Dyes"):
        page.click("document.querySelector('form button')")
    first = shown("subtitle")
    shown("frames", "focus()")
    for key in ["ArrowUp", "ArrowUp", "Enter", "/"]:
        page.press(key)
    page.type("parse")
    place = shown("frames", "querySelectorAll('.ancestor').length"), shown("matched")
    assert place[0] == 2 and "of the zoom" in place[1]

    add_intervals(toy.home, toy.session["session"], 1, {"live": "yes"})
    wait_for(lambda: shown("subtitle") != first, "a newer picture")
    assert (shown("frames", "querySelectorAll('.ancestor').length"), shown("matched")) == place
    page.type("r")
    assert shown("search", "value") == "parser"

    page.evaluate("document.querySelector('[data-flame]:last-child').click()")
    wait_for(lambda: "no samples were taken in the period before" in text(page, ".flame"), "why")
    assert count(page, "iframe") == 0
    add_intervals(toy.home, toy.session["session"], 70, {"live": "yes"})
    assert shown("title") == "What changed from the period before"


def test_a_phone_s_flame_graph_says_what_shrank_in_the_report_too(toy, page, tmp_path):
    """A report's pictures are sandboxed, so its own is looked at as a page."""
    def is_said(document):
        row = f"{document}.querySelector('[data-function=spend]')"
        return page.evaluate(f"""{row}.textContent.match(/→.*\\(-.*%\\)spend$/) !== null &&
            {row}.getBoundingClientRect().right <= {document}.defaultView.innerWidth &&
            {row}.getBoundingClientRect().bottom <= {document}.defaultView.innerHeight &&
            {document}.getElementById('frames').getBoundingClientRect().right < 390""")

    page.open(toy.site.origin + toy.pages["parse"])
    flame = wait_for_flame(page)
    page.resize(390, 800)
    wait_for(lambda: is_said(flame), "the picture to follow the window")

    toy.perfctl("report", toy.session["session"], "--html", tmp_path / "report.html")
    page.open((tmp_path / "report.html").as_uri(), width=390)
    frame = "document.querySelector('iframe')"
    width, source = page.evaluate(f"[{frame}.clientWidth, {frame}.srcdoc]")
    assert width < 390

    # The frame's own document is closed to the page, so a copy tells how tall it has to be.
    (tmp_path / "picture.html").write_text(f"<meta charset=utf-8>{source}")
    page.open((tmp_path / "picture.html").as_uri(), width=width, height=2000)
    wait_for(lambda: page.evaluate(f"innerWidth === {width}") and is_said("document"),
             "the copy to follow its window")
    height = page.evaluate("document.querySelector('svg').getAttribute('height')")
    page.open((tmp_path / "report.html").as_uri(), width=390)
    wait_for(lambda: page.evaluate(f"{frame}.height") == height != "560",
             "the frame to fit its picture")


def test_an_open_lead_links_to_its_page(toy):
    leads = toy.site.get(toy.page).text.split('id="leads"')[1].split("</section>")[0]
    links = re.findall('href="([^"]*)"', leads)
    assert links and all("No patch yet" in toy.site.get(link).text for link in links)


def test_the_keyboard_leads_from_the_list_to_a_point_and_its_hypothesis(toy, page):
    def follow(path):
        with page.going_to(toy.site.origin + path):
            page.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r",
                      windowsVirtualKeyCode=13)

    page.open(toy.site.origin + "/")
    for key in "jjj":
        page.press(key)
    follow(toy.page)
    for _ in range(10):
        if not page.evaluate("document.activeElement.matches('.chart > svg')"):
            page.call("Input.dispatchKeyEvent", type="keyDown", key="Tab", windowsVirtualKeyCode=9)
    page.press("ArrowRight")
    assert text(page, "#tip") == "Baseline\n25,000 TPS"
    page.press("ArrowRight")
    assert MARKUP in text(page, "#tip") and "50,000 TPS" in text(page, "#tip")
    follow(toy.pages["parse"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_background(toy, page, scheme):
    def luminance(selector, part):
        color = page.evaluate(f"getComputedStyle(document.querySelector('{selector}')).{part}")
        return sum(weight * (int(value) / 255) ** 2.2 for weight, value in
                   zip((0.2126, 0.7152, 0.0722), re.findall(r"\d+", color))) + 0.05

    page.call("Emulation.setEmulatedMedia",
              features=[{"name": "prefers-color-scheme", "value": scheme}])
    page.open(toy.site.origin + toy.page)
    ground = luminance(".card", "backgroundColor")
    assert (ground < 0.5) == (scheme == "dark")
    for selector in ["h1", ".note", ".badge.good", ".badge.bad", ".badge.unsure"]:
        ink = luminance(selector, "color")
        assert max(ink, ground) / min(ink, ground) >= 4.5, selector


def test_the_html_report_stands_alone_and_reads_without_scripts(toy, page, tmp_path):
    report = tmp_path / "report.html"
    assert toy.perfctl("report", "--html", report).stdout == ""
    assert toy.site.token not in report.read_text()
    assert str(toy.home.path.parent) not in report.read_text()
    for blocked in (True, False):
        page.call("Emulation.setScriptExecutionDisabled", value=blocked)
        page.open(f"{report.as_uri()}?{blocked}")
        assert count(page, "#tip") == (not blocked)
        assert page.evaluate("getComputedStyle(document.querySelector('main')).display") == "grid"
        assert count(page, "[src], [href]:not([href^='#'])") == 0
        assert count(page, "#climb .mark") == 4 and count(page, "details.hypothesis") == 4
        assert count(page, "iframe[srcdoc*='What changed']") == 2
        assert MARKUP in text(page, "details[open] .diff") and page.evaluate(PLANTED) == 0
    assert "cannot" in toy.perfctl("report", "--html", tmp_path / "no/such", status=2).stderr


def test_the_markdown_report_states_the_gain_and_keeps_markup_as_text(toy):
    description = toy.perfctl("report", "--markdown").stdout
    assert description.splitlines()[0].endswith(": +100.0% throughput")
    assert "rejected (behavior_changed)" in description
    assert set(re.findall(r"<[^>]*>", description)) == {"<details>", "</details>", "<summary>",
                                                        "</summary>"}
    assert r"\| \*b\* \[a\](b) @&ZeroWidthSpace;ada #&ZeroWidthSpace;7" in description
    assert "choose one" in toy.perfctl("report", "--markdown", "--json", status=2).stderr


def test_an_open_page_follows_a_session_and_keeps_its_place(toy, page):
    other = toy.path.parent / "live"
    with Toy(toy.home, other) as live:
        page.open(toy.site.origin + "/")
        page.press("j")
        focused, rows = page.evaluate("document.activeElement.href"), count(page, "[data-row]")
        session = live.start()["session"]
        wait_for(lambda: count(page, "[data-row]") > rows, "the new session's row")
        assert page.evaluate("document.activeElement.href") == focused

        page.open(f"{toy.site.origin}/sessions/{session}")
        assert "perfctl hypothesis add" in text(page, "#hypotheses")
        page.evaluate("document.querySelector('.task').open = window.stayed = true")
        page.evaluate("document.querySelector('.chart > svg').focus()")
        live.speed_up_parse()
        live.perfctl("resume", "--target-gain", "50%")
        wait_for(lambda: text(page, "h1 .badge") == "target reached", "the page to follow")
    assert count(page, "#climb .mark.good") == 1 and count(page, ".task[open]") == 1
    assert page.evaluate("window.stayed && document.activeElement.matches('.chart > svg')")

    listed = toy.perfctl("list", "--limit", "1", "--json").stdout
    assert [row["session"] for row in json.loads(listed)] == [session]
    assert len(toy.json("list")) == 2


def test_asking_for_news_gives_nothing_until_there_is_some(toy):
    def edition_that_holds():
        edition = toy.site.get("/").headers["ETag"]
        answer = toy.site.ask(f"/?token={toy.site.token}", If_None_Match=edition)
        return answer.status == 304 and edition

    edition = wait_for(edition_that_holds, "a quiet moment")
    add_intervals(toy.home, toy.session["session"], 1, {})
    toy.site.get("/", If_None_Match=edition)


@pytest.mark.long
def test_asking_keeps_a_local_controller_and_the_next_has_the_same_address(home):
    home.env["PERFCTL_IDLE_TIMEOUT"] = "1s"
    site = Site(home)
    until = time.monotonic() + 7
    wait_for(lambda: site.get("/") and time.monotonic() > until, "its patience to run out")
    wait_for(lambda: not home.processes(), "the controller to leave")
    assert home.perfctl("ui").stdout == f"{site.url}\n"
