"""The examples in the README and docs/. test_rules.py runs those of each rule's page."""

import dataclasses
import itertools
import re
import shutil
import sys
import tomllib
from urllib.parse import unquote

import click
import pytest

from tests.support import command_lines
from tests.support.pages import FENCED, PAGES, blocks
from tests.support.runs import lay_out
from tests.support.scenario import FIXTURES, ROOT
from tests.support.screen import Screen
from wfgov import api
from wfgov.policy.model import PolicyError
from wfgov.policy.parse import parse_policy

WORKFLOW = ".grok/workflows/review-pr.rhai"


def prose(text):
    return FENCED.sub("", text)


@pytest.fixture
def example(repo):
    shutil.copytree(FIXTURES / "examples/grok", repo.root, dirs_exist_ok=True)
    repo.commit()
    return repo


def widen(repo):
    repo.write(WORKFLOW, repo.read(WORKFLOW).replace('"read-only"', '"execute"'))


def test_every_command_line_parses():
    whole, mentioned = [], []
    for page, text in PAGES.items():
        whole += command_lines.found_in("\n".join(blocks(page, "sh", "toml", "yaml", "")))
        for span in re.findall(r"`([^`]+)`", prose(text)):
            mentioned += command_lines.found_in(" ".join(span.split()))
    assert min(len(whole), len(mentioned)) > 10
    assert command_lines.faults(whole) == []
    # A sentence may name a command without all that it needs.
    incomplete = click.MissingParameter, click.exceptions.NoArgsIsHelpError
    assert command_lines.faults(mentioned, *incomplete) == []


def test_the_table_of_commands_is_complete():
    table = PAGES["docs/commands.md"].split("\n\n")[1]
    for names, command in command_lines.commands():
        row = names and re.search(rf"^\| `{names[0]}\b.*", table, re.M)
        assert not names or (row and names[-1] in row[0]), names
        if len(names) == 1:
            inner = (x for _, x in command_lines.commands(command))
            options = {name for x in inner for param in x.params for name in param.opts}
            assert {*re.findall(r"--[a-z-]+", row[0])} <= options


def test_every_policy_is_accepted(folder):
    texts = [text for page in PAGES for text in blocks(page, "toml")]
    # The others are a host's own settings.
    policies = [text for text in texts if "hooks" not in tomllib.loads(text)]
    assert len(policies) > 5
    keys = map(folder.public, map(str, itertools.count()))
    for text in policies:
        written = tomllib.loads(text)
        whole = re.sub("ssh-ed25519 AAAA…", lambda _: next(keys), text)
        whole = whole if "version" in written else f"version = 1\n{whole}"
        whole += "" if "signers" in written else folder.signer("ana", admin=True)
        result = parse_policy(whole.encode(), b"{}", ())
        assert not isinstance(result, PolicyError), (result, text)


def test_python_examples_print_what_follows_them(example):
    example.policy()
    example.sign("ana", "review-pr")
    example.commit()
    widen(example)
    pairs = [
        pair
        for text in PAGES.values()
        for pair in itertools.pairwise([*FENCED.findall(text), None])
        if pair[0][0] == "python"
    ]
    assert pairs
    for (_, program), (_, output) in pairs:
        assert example.run(sys.executable, "-c", program).text == output


def test_the_api_page_lists_every_result_and_field():
    rows = re.findall(r"^\| `([A-Z]\w+)` \| (.*) \|$", PAGES["docs/api.md"], re.M)
    listed = {name: re.findall(r"`([a-z]\w+)`", fields) for name, fields in rows}
    kinds = filter(dataclasses.is_dataclass, (getattr(api, name) for name in api.__all__))
    assert listed == {x.__name__: [field.name for field in dataclasses.fields(x)] for x in kinds}


def test_the_readmes_first_screen(repo):
    shutil.copytree(FIXTURES / "examples/unadopted", repo.root, dirs_exist_ok=True)
    repo.commit()
    assert f"Fix first\n{blocks('README.md', 'text')[0]}" in repo.ok("audit", "--now").out


def test_the_readmes_walk_through(example):
    """Typed on a terminal, by someone who has no key yet."""

    def follow(block):
        seen = []
        for line in block.strip().splitlines():
            with Screen(example, "sh", "-c", line, env={"NO_COLOR": "1"}) as screen:
                seen.append((screen.finish(), screen.text.replace("\r\n", "\n")))
        return [status for status, _ in seen], "".join(text for _, text in seen)

    section = PAGES["README.md"].split("\n## In your repository\n")[1].split("\n## ")[0]
    adopt, finding, approve, later = (text for _, text in FENCED.findall(section))
    example.git("config", "user.email", "ana@example.com")
    statuses, shown = follow(adopt)
    assert set(statuses) == {0}, shown

    widen(example)
    assert example.run("git", "commit", "--all", "--message", "Widen").code == 1
    statuses, shown = follow(approve)
    assert statuses == [0, 1, 0, 0], shown
    assert finding in shown
    assert example.git("status", "--porcelain") == ""

    lay_out(example)
    example.ok("sign", "count-todos", "--yes")
    example.commit()
    statuses, shown = follow(later)
    assert set(statuses) == {0}, shown


def anchors(text):
    headings = re.findall(r"^#+ (.*)", prose(text), re.M)
    return {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings}


def test_relative_links_resolve():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!\w+:)([^)]*)\)", re.sub(r"`[^`]+`", "", prose(text))):
            path, _, anchor = unquote(link).partition("#")
            file = (ROOT / page).parent / path if path else ROOT / page
            if not file.exists() or (anchor and anchor not in anchors(file.read_text("utf-8"))):
                broken.append((page, link))
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [x for x in PAGES if f"]({x})" not in PAGES["README.md"]] == ["README.md"]
