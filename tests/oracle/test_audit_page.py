"""The audit's page, in a real browser with no network."""

import json

import pytest

from tests.support.browser import Browser
from tests.support.scenario import step

HOSTILE = "<img src=x onerror=document.body.remove()></td><script>document.body.remove()</script>"
NAMES = "#ranks td.name"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def risky(governed):
    governed.workflow(step("execute", label=HOSTILE), "deploy")
    governed.write(".mcp.json", json.dumps({"mcpServers": {"db": {"command": HOSTILE}}}))
    governed.commit()
    return governed


def show(browser, repo, *args, query=""):
    page = repo.home / "audit.html"
    repo.ok("audit", *args, "--format", "html", "--output", page)
    browser.open(page.as_uri() + query)


def fleet(repo, size):
    """Copies of one result, of which only the last has as many as ten workflows."""
    result = json.loads(repo.ok("audit", "--now", "--format", "jsonl").out)
    copies = [result | {"repository": f"team-{n}"} for n in range(1, size + 1)]
    approved = next(x for x in result["workflows"] if x["name"] == "review")
    more = [approved | {"name": f"w{n}", "path": f"w{n}"} for n in range(8)]
    copies[-1]["workflows"] = result["workflows"] + more
    (repo.home / "fleet.jsonl").write_text("\n".join(map(json.dumps, copies)))
    return "--merge", repo.home / "fleet.jsonl"


def test_text_stays_text_and_nothing_is_requested(browser, risky):
    show(browser, risky)
    browser.value("document.querySelectorAll('details').forEach(x => x.open = true)")
    assert HOSTILE in browser.texts("#details td")
    assert "</td><script>" in browser.texts("#servers td")[0]
    assert browser.value("[document.images.length, document.scripts.length]") == [0, 1]
    assert len(browser.seen("Network.requestWillBeSent")) == 1
    assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []


def test_a_link_can_hold_a_filter(browser, risky):
    show(browser, risky, query="?filter=EXECUTE+not+approved")
    assert browser.texts("#present td.name") == ["deploy"]
    assert "1 of 2 match" in browser.texts("#workflows [role=status]")


def test_the_keyboard_sorts_filters_and_unfolds(browser, risky):
    show(browser, risky, *fleet(risky, 60))
    assert len(browser.texts(NAMES)) == 25
    browser.press("Enter", on="#ranks th:nth-child(2) button")
    assert browser.texts(NAMES)[:3] == ["team-1", "team-2", "team-3"]
    browser.press("Enter")
    assert browser.texts(NAMES)[0] == "team-60"
    browser.press("Tab", "Tab", "Enter")
    assert browser.texts("#ranks [aria-sort=descending]") == ["Workflows"]
    assert browser.texts("#ranks td:nth-child(4)")[:2] == ["10", "2"]
    browser.press("Enter", on="#repositories .foot button")
    assert len(browser.texts(NAMES)) == 60
    browser.press(*"/team-9 approved")
    assert browser.texts(NAMES) == ["team-9"]
    browser.press("Enter", on="#ranks a")
    assert browser.texts(".repository[open] > summary") == ["team-9"]
    assert "deploy is not approved" in browser.texts(".repository[open]")[0]


def test_history_is_folded_and_what_is_gone_is_apart(browser, risky):
    risky.git("rm", ".grok/workflows/review.rhai")
    risky.commit()
    risky.branch()
    risky.workflow(step(), "draft")
    risky.commit()
    show(browser, risky)
    assert browser.texts("#workflows td.name") == ["deploy"]
    assert browser.texts("#details td") == []
    browser.press("Enter", on=".apart summary")
    assert browser.texts("#apart td.name") == ["draft", "review"]
    browser.press("Enter", on="#present a")
    assert browser.texts("dt") == ["Who reviewed it?", "Can we revoke it?"]
    assert "unknown" not in browser.texts("main")[0]


def test_a_phone_need_not_scroll_sideways(browser, risky):
    size = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.send("Emulation.setDeviceMetricsOverride", **size)
    show(browser, risky, *fleet(risky, 3))
    browser.value("document.querySelectorAll('details').forEach(x => x.open = true)")
    assert browser.value("document.documentElement.scrollWidth") <= 360
    lists = "[...document.querySelectorAll(':is(#repositories, #uses, #workflows) .scroll')]"
    assert browser.value(f"{lists}.map(x => x.scrollWidth - x.clientWidth)") == [0, 0, 0]
    browser.send("Emulation.clearDeviceMetricsOverride")


@pytest.mark.parametrize("size", [0, 60])
def test_the_text_has_the_pages_front(browser, risky, size):
    args = fleet(risky, size) if size else ()
    show(browser, risky, *args)
    text = risky.ok("audit", *args).out
    assert ", ".join(x.replace("\n", " ") for x in browser.texts("#totals li")) in text.split("\n")
    commands = [x.partition("Run: ")[2] for x in text.split("\n") if "Run: " in x]
    assert browser.texts("#fixes .command") == commands != []
    assert ("Who reviewed it?" in text, len(text.split("\n")) < 100) == (False, True)


def test_one_signature_of_two_is_not_shown_as_approval(repo):
    page = repo.adopt("[approval]\nthreshold = 2").ok("audit", "--format", "html").out
    assert ("signed by ana" in page, "not approved</span>" in page) == (True, True)
    assert "badge good" not in page
