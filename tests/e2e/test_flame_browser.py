"""Flame graphs in a real browser: zoom, reset, search and hover."""

import json

import pytest

from browser import CONTROL, Browser
from flames import draw
from programs import wait_for

ARRAY = "<[u8; 32] as Hash>::hash"
TINY = "store::Map<Key, Value>::a_rare_function"
STACKS = (f"main;parse;malloc 10\nmain;parse;parse 14\nmain;parse;{TINY} 1\n"
          f"main;apply;{ARRAY} 50\nmain;apply;malloc 20\nmain;Apply_8 5\n")
VISIBLE = """Array.from(document.querySelectorAll("#frames > g"))
    .filter((g) => g.getBoundingClientRect().width > 0)
    .map((g) => [g.firstChild.textContent.split(" (")[0],
                 Math.round(g.querySelector("rect").getBBox().x),
                 Math.round(g.querySelector("rect").getBBox().width),
                 g.querySelector("text")?.textContent ?? ""])"""
ROWS = """Array.from(document.querySelectorAll("#frames rect"),
    (rect) => rect.getAttribute("y") + "+" + rect.getAttribute("height"))"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def page(browser, tmp_path):
    browser.open(draw(tmp_path, STACKS).as_uri())
    yield browser
    assert not browser.errors


def by_id(identifier):
    return f"document.getElementById('{identifier}')"


def frame(name):
    return (f"Array.from(document.querySelectorAll('#frames title')).find((title) => "
            f"title.textContent.startsWith({json.dumps(name + ' (')})).nextElementSibling")


def text(page, identifier):
    return page.evaluate(by_id(identifier) + ".textContent")


def fill(page, name):
    return page.evaluate(f"getComputedStyle({frame(name)}).fill")


def search(page, query):
    page.press("f", CONTROL)
    page.type(query)
    return text(page, "matched")


def test_a_click_zooms_and_reset_restores(page):
    whole = page.evaluate(VISIBLE)
    assert [TINY, 1178, 12, ""] in whole
    page.click(frame("parse"))
    assert page.evaluate(VISIBLE) == [
        ["all", 10, 1180, "all"], ["main", 10, 1180, "main"], ["parse", 10, 1180, "parse"],
        ["malloc", 10, 472, "malloc"], ["parse", 482, 661, "parse"], [TINY, 1143, 47, "a_ra…"]]
    page.click(frame(TINY))
    assert page.evaluate(VISIBLE)[3:] == [[TINY, 10, 1180, TINY]]
    page.click(frame("parse"))
    assert len(page.evaluate(VISIBLE)) == 6
    page.click(by_id("reset"))
    assert page.evaluate(VISIBLE) == whole


@pytest.mark.parametrize("query, share", [
    ("malloc", 30), ("parse", 25), ("[u8; 32]", 50), ("^(malloc|apply)$", 80), ("apply", 75),
    ("Apply", 5), ("nothing(", 0), ("all", 30)])
def test_search_gives_the_matched_share(page, query, share):
    assert search(page, query) == f"Matched: {share}.0%"


def test_escape_clears_the_search_and_then_the_zoom(page):
    whole = page.evaluate(VISIBLE)
    usual = {name: fill(page, name) for name in ("malloc", "parse")}
    search(page, "malloc")
    assert fill(page, "malloc") != usual["malloc"] and fill(page, "parse") == usual["parse"]
    page.click(frame("parse"))
    assert text(page, "matched") == "Matched: 30.0% (40.0% of the zoom)"
    page.press("Escape")
    assert text(page, "matched") == "" and fill(page, "malloc") == usual["malloc"]
    assert page.evaluate(VISIBLE) != whole
    page.press("Escape")
    assert page.evaluate(VISIBLE) == whole


def test_the_keyboard_reaches_frames_the_legend_and_the_list(page):
    def tab_to(selector):
        for _ in range(10):
            if not page.evaluate(f"document.activeElement?.matches('{selector}')"):
                page.call("Input.dispatchKeyEvent", type="keyDown", key="Tab",
                          windowsVirtualKeyCode=9)

    tab_to("[data-category=Allocation]")
    page.press("Enter")
    assert text(page, "matched") == "Matched: 30.0%"
    tab_to("#frames")
    for key, name in [("Up", "main"), ("Up", "apply"), ("Up", ARRAY), ("Up", ARRAY),
                      ("Right", "malloc"), ("Down", "apply"), ("Left", "Apply_8"),
                      ("Left", "Apply_8"), ("Right", "apply"), ("Right", "parse")]:
        page.press(f"Arrow{key}")
        assert text(page, "details").startswith(f"{name} (")
    page.press("Enter")
    assert len(page.evaluate(VISIBLE)) == 6
    page.press("ArrowLeft")
    assert text(page, "details").startswith("parse (")
    tab_to("[data-function]")
    page.press("Enter")
    assert text(page, "matched").startswith("Matched: 50.0%")


def test_a_picture_follows_the_window_unless_it_was_given_a_width(page, tmp_path):
    page.click(frame("parse"))
    page.resize(1600, 800)
    wait_for(lambda: ["parse", 10, 1580, "parse"] in page.evaluate(VISIBLE), "a wider picture")
    page.open(draw(tmp_path, STACKS, "--flamegraph-width", "700", name="fixed").as_uri())
    assert page.evaluate(VISIBLE)[0] == ["all", 10, 680, "all"]


def test_a_search_admits_that_narrow_frames_are_missing(browser, tmp_path):
    browser.open(draw(tmp_path, STACKS, "--min-width", "15%").as_uri())
    assert search(browser, "malloc") == "Matched: at least 20.0%"


def test_hover_shows_details(page):
    hint = text(page, "details")
    page.point_at(frame(ARRAY))
    assert text(page, "details").startswith(
        f"{ARRAY} (50 samples, 50.00%) · Self: 50 samples, 50.00% · Category: ")
    page.point_at(by_id("title"))
    assert text(page, "details") == hint


def test_the_legend_and_the_list_highlight_their_frames(page):
    allocation = "document.querySelector('[data-category=Allocation] text')"
    page.click(allocation)
    assert text(page, "matched") == "Matched: 30.0%"
    page.click(allocation)
    assert text(page, "matched") == ""
    page.click("document.querySelector('[data-function] text')")
    assert text(page, "matched") == "Matched: 50.0%"


def test_no_label_overflows_its_frame_before_or_after_a_zoom(browser, tmp_path):
    stacks = "".join(f"top;{'W' * 200}{weight};{'表' * 90};a::b<c>::{'d' * 30} {weight}\n"
                     for weight in range(1, 12))
    browser.open(draw(tmp_path, stacks).as_uri())
    overflowing = """Array.from(document.querySelectorAll("#frames text")).filter((label) =>
        label.getBBox().width > label.previousSibling.getBBox().width).length"""
    whole = browser.evaluate(VISIBLE)
    assert browser.evaluate(overflowing) == 0
    browser.click(frame("W" * 200 + "9"))
    assert browser.evaluate(overflowing) == 0
    browser.press("Escape")
    assert browser.evaluate(VISIBLE) == whole


@pytest.mark.parametrize("options", [[], ["--inverted"], ["--flamegraph-height", "300"]])
def test_zooming_into_a_tall_thin_stack_makes_it_readable(browser, tmp_path, options):
    tower = ";".join(f"level{number}" for number in range(60))
    browser.open(draw(tmp_path, f"main;wide 990\nmain;{tower} 10\n", *options).as_uri())
    whole, rows = browser.evaluate(VISIBLE), browser.evaluate(ROWS)
    assert [label for *_, label in whole if label] == ["all", "main", "wide"]
    browser.click(frame("level55"))
    labels = [label for *_, label in browser.evaluate(VISIBLE)]
    assert labels[-6:] == [f"level{number}" for number in range(54, 60)]
    browser.press("Escape")
    assert (browser.evaluate(VISIBLE), browser.evaluate(ROWS)) == (whole, rows)
