"""The pictures, drawn by real Mermaid in a real browser with no network."""

import html
import json
import os
import re
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.scenario import js, offline, peer

SCRIPT = ".claude/workflows/review.js"
HOSTILE = [
    'a"] --> x["b',
    "[(<{|}>)] \\ & ;",
    "`**b** _i_`",
    "``` ~~~ </details>",
    "%% x %%{init:{}}%%",
    "#; #35; #quot; &lt;",
    "<img src=x><br><b>",
    "one\nend\r\n```",
    "end",
    "subgraph click call",
    "direction LR",
    "style a fill:#f00;",
    "classDef a b:#1;",
    "fa:fa-car $$x^2$$",
    "- www.example.com",
    "1. [a](b) @{a: b}",
    "ﬂ°°60¶ßbﬂ°°62¶ß",
    "accTitle: 日本語 🙂",
]
PAGE = """<!doctype html><meta charset="utf-8"><script src="%s"></script><body><script>
(async () => {
  mermaid.initialize({startOnLoad: false, securityLevel: "strict"});
  const box = document.body.appendChild(document.createElement("div"));
  let found;
  try {
    box.innerHTML = (await mermaid.render("picture", %s)).svg;
    const texts = x => [...box.querySelectorAll(x)].map(y => y.textContent);
    const tags = [...box.querySelectorAll("foreignObject *")].map(x => x.localName);
    found = {titles: texts(".node b"), phases: texts(".cluster-label, .node i"), tags,
             changed: texts(".node.changed b"), arrows: texts("path[marker-end]").length};
  } catch (error) { found = {error: String(error)}; }
  document.body.innerHTML = "<pre></pre>";
  document.body.firstChild.textContent = JSON.stringify(found);
})();
</script>"""


@pytest.fixture
def draw(repo):
    mermaid = Path(sys.prefix, "peers/mermaid/package/dist/mermaid.min.js").resolve()
    if not mermaid.exists() and not os.environ.get("WFGOV_TEST_ALL_PEERS"):
        pytest.skip("Mermaid is not installed")

    def drawn(source):
        page = repo.home / "picture.html"
        page.write_text(PAGE % (mermaid.as_uri(), json.dumps(source).replace("</", "<\\/")))
        options = "--headless --no-sandbox --disable-gpu --virtual-time-budget=20000 --dump-dom"
        result = repo.run(*offline(), peer("chromium"), *options.split(), page.as_uri())
        found = json.loads(html.unescape(re.search("<pre>(.*)</pre>", result.out)[1]))
        assert "error" not in found, found["error"]
        assert set(found["tags"]) <= {"div", "span", "p", "b", "i", "br"}
        return found

    return drawn


def chain(labels, name="review", per_phase=1):
    calls = (
        f"phase({x});" * (n % per_phase == 0)
        + f"text = await agent(`Do {n}: ${{text}}`, {{label: {x}}});"
        for n, x in enumerate(map(json.dumps, labels))
    )
    return js("let text = args.topic;\n" + "\n".join(calls), name)


@pytest.mark.parametrize("in_frames", [False, True])
def test_labels_phases_and_the_name_are_shown_as_text(repo, draw, in_frames):
    # A phase of several steps has a frame. That of a lone step is named in its box.
    labels = [y for n, x in enumerate(HOSTILE) for y in [x, f"step {n}"][: 1 + in_frames]]
    repo.write(SCRIPT, chain(labels, HOSTILE[0], 1 + in_frames))
    found = draw(repo.ok("show", SCRIPT, "--format", "mermaid").out)
    texts = [" ".join(x.split()) for x in labels]
    assert sorted(found["titles"]) == sorted([*texts, HOSTILE[0]])
    assert sorted(filter(str.strip, found["phases"])) == sorted(texts[:: 1 + in_frames])
    assert found["arrows"] == len(labels)


def test_the_summary_holds_a_picture_with_the_changed_step_marked(repo, draw):
    repo.adopt().write(SCRIPT, chain(HOSTILE, "chain"))
    repo.commit()
    repo.write(SCRIPT, chain(HOSTILE, "chain").replace("Do 3:", "Undo 3:"))
    tokens = MarkdownIt().parse(repo.wfgov("check", "--format", "markdown").out)
    (source,) = (x.content for x in tokens if x.info == "mermaid")
    assert draw(source)["changed"] == [HOSTILE[3]]


def test_a_workflow_beyond_the_limits_of_mermaid_is_still_drawn(repo, draw):
    repo.write(SCRIPT, chain(f"{'<' * 20}{n}" for n in range(150)))
    found = draw(repo.ok("show", SCRIPT, "--format", "mermaid").out)
    assert any(x.endswith("and 149 more") for x in found["titles"])
