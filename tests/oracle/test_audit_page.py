"""The audit's page, in a real browser with no network."""

import re

import pytest

from tests.support.scenario import offline, peer, step

HOSTILE = "<img src=x onerror=document.body.remove()></td><script>document.body.remove()</script>"


@pytest.fixture
def rendered(governed):
    governed.workflow(step("execute", label=HOSTILE), "deploy")
    governed.commit()
    page = governed.home / "audit.html"
    page.write_text(governed.ok("audit", "--format", "html").out)

    def render(query=""):
        options = "--headless --no-sandbox --disable-gpu --dump-dom".split()
        result = governed.run(*offline(), peer("chromium"), *options, page.as_uri() + query)
        assert result.code == 0, result
        return result.out

    return render


def test_a_label_stays_text_and_nothing_is_requested(rendered):
    page = rendered()
    assert "&lt;img src=x" in page
    assert re.findall(r'<(?:img|link|iframe)\b| src="|href="[^#]', page) == []
    assert re.findall(r"<section[^>]*>", page) == ['<section id="w0">', '<section id="w1">']
    assert page.count("<dt>") == 14


def test_the_filter_hides_rows_and_their_details(rendered):
    page = rendered("?filter=EXECUTE+not+approved")
    shown = re.findall(r'<section id="w\d+"><h2>(\w+)', page)
    assert (shown, page.count('<tr hidden="">')) == (["deploy"], 1)


def test_one_signature_of_two_is_not_shown_as_approval(repo):
    page = repo.adopt("[approval]\nthreshold = 2").ok("audit", "--format", "html").out
    assert ("signed by ana" in page, "not approved</span>" in page) == (True, True)
    assert "badge good" not in page
