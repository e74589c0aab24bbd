"""The audit's records: stored, merged, and shown in each format."""

import json
import re
from html import unescape

import pytest

from tests.support.scenario import FIXTURES, step
from wfgov.actions.audit.stored import merged
from wfgov.report.html import page
from wfgov.support.errors import WfgovError

STORED = FIXTURES / "formats/audit-v1/fleet.jsonl"
"""Written by wfgov 0.2.0, as was the text beside it. Never regenerate them."""
REVIEW = "workflows", 2


def stored_app():
    return json.loads(STORED.read_text().splitlines()[1])


def holds(new, old):
    """Whether nothing but added fields tells them apart."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return (type(new), new) == (type(old), old)


def test_stored_results_open_whole(folder):
    again = folder.wfgov("audit", "--merge", STORED, "--format", "jsonl").out
    new, old = ([*map(json.loads, x.splitlines())] for x in (again, STORED.read_text()))
    assert holds(new, old)
    whole = folder.wfgov("audit", "--merge", STORED, "--name", "*").out
    assert sorted(whole.split("\n")) == sorted(STORED.with_suffix(".txt").read_text().split("\n"))


def test_stored_results_with_a_setup_open_whole(folder):
    """Written by wfgov 0.3.0, with and without `--now`. Never regenerate them."""
    stored = STORED.with_name("with-setup.jsonl")
    again = folder.wfgov("audit", "--merge", stored, "--format", "jsonl").out
    new, old = ([*map(json.loads, x.splitlines())] for x in (again, stored.read_text()))
    assert holds(new, old)


def test_what_an_audit_writes_is_merged_unchanged(governed):
    governed.workflow(step("all", label="Prüfer 🔍 \\\\ud800"))
    governed.commit()
    first = governed.ok("audit", "--format", "jsonl").out
    file = governed.write("../with-mark.jsonl", f"\ufeff{first}\r\n")
    assert governed.ok("audit", "--merge", file, "--format", "jsonl").out == first


@pytest.mark.parametrize("author", ["Ana", "caf\udce9"])
@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("has_policy",), "yes"),
        (("policy_changes", 0, "kind"), "mended"),
        ((*REVIEW, "latest"), 7),
        ((*REVIEW, "steps", 0, "max_calls"), "1"),
        ((*REVIEW, "steps", 0, "capabilities", 0), "fly"),
        ((*REVIEW, "receipts", 0, "signer"), None),
        ((*REVIEW, "evaluations", 0, "recall"), "high"),
        ((*REVIEW, "revisions", 1, "revoked"), 0),
        ((*REVIEW, "revisions", 1, "unapproved_periods", 0, "from"), None),
    ],
)
def test_a_merge_names_the_field_that_does_not_fit(tmp_path, path, value, author):
    result = holder = stored_app()
    result["policy_changes"][0]["author"] = author
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    (tmp_path / "a").write_text(f"\n{json.dumps(result)}\n")
    with pytest.raises(WfgovError, match=rf"a:2 is not .*\({'.'.join(map(str, path))}: "):
        merged([tmp_path / "a"])


@pytest.mark.parametrize("line", [b"{", b"[]", b"null", b"\xff", b"[" * 100_000, b'"\\udce9'])
def test_a_line_that_is_no_result_is_refused(tmp_path, line):
    (tmp_path / "a").write_bytes(line)
    with pytest.raises(WfgovError, match="a:1 is not a repository's result"):
        merged([tmp_path / "a"])


def test_an_escape_that_json_lacks_is_refused(tmp_path):
    (tmp_path / "a").write_text(json.dumps(stored_app()).replace('"app"', r'"\Udce9"'))
    with pytest.raises(WfgovError, match="a:1 is not a repository's result"):
        merged([tmp_path / "a"])


@pytest.mark.parametrize(
    ("options", "workflows", "revisions", "ungoverned"),
    [
        ([], 9, 9, ["loose", "shallow"]),
        (["--name", "caf*"], 2, 0, []),
        (["--name", "gone", "--since", "2024-03-06"], 1, 1, []),
    ],
)
def test_the_text_and_the_page_give_the_same_totals(
    folder, options, workflows, revisions, ungoverned
):
    text, html, data = (
        folder.wfgov("audit", "--merge", STORED, *options, "--format", kind)
        for kind in ("text", "html", "json")
    )
    (headline,) = re.findall(r'<p id="past">History: (.*)</p>', html.out)
    assert headline in [x.removeprefix("History: ") for x in text.out.splitlines()]
    assert re.match(rf"{workflows} workflows? and {revisions} revisions? in 4 ", headline)
    assert html.out.count('class="workflow"') == len(data.json["workflows"]) == workflows
    assert re.findall(r">(\w+)</a></td>\n<td(?:(?!</td>)[\s\S])*No policy", html.out) == ungoverned
    assert data.json["without_policy"] == ungoverned


def test_a_workflow_that_never_loaded_is_on_the_page_with_the_reason(repo):
    repo.workflow("let = ;")
    repo.commit()
    html = repo.ok("audit", "--format", "html").out
    assert "1 workflow and 0 revisions." in repo.ok("audit").out
    assert "1 workflow and 0 revisions." in html
    assert (
        "The file does not compile" in html.partition('id="unloaded"')[2].partition("</table>")[0]
    )


def test_every_text_of_a_result_stays_text_on_the_page(tmp_path):
    marked = "<i>{{ 1 }}\"'\u202e"
    choices = "kind verdict capabilities isolation decision authoring_model_source".split()

    def mark(value):
        if isinstance(value, dict):
            return {key: x if key in choices else mark(x) for key, x in value.items()}
        if isinstance(value, list):
            return [*map(mark, value)]
        return marked if isinstance(value, str) else value

    (tmp_path / "a").write_text(json.dumps(mark(stored_app())))
    html = page(merged([tmp_path / "a"]))
    assert ("<i>" in html, "\u202e" in html) == (False, False)
    assert "<i>{{ 1 }}\"'\\u{202e}" in unescape(html)
