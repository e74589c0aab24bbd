"""What feeds each step in `show`, and the pictures as text. Real Mermaid draws them elsewhere."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.scenario import script
from tests.support.summaries import outside_code, unfolded

CHAIN = """
let a = agent("Read " + args.issue, #{ label: "triage", capability_mode: "read-only" });
let b = agent("Plan " + a.output, #{ label: "plan", capability_mode: "read-write" });
agent("Fix " + a.output + b.output, #{ label: "fix", capability_mode: "execute" });
"""
LAST = 'agent("Tidy", #{ label: "tidy", capability_mode: "read-only" });'


def drawn(repo):
    return repo.ok("show", "--format", "mermaid").out


def boxes(source):
    """By title: the node, its further lines and its colour."""
    found = re.findall(r'(?m)^(n\d+)\[".*?<b>(.*?)</b><br>(.*)"\]:::(\w+)$', source)
    return {title: (node, facts, colour) for node, title, facts, colour in found}


def arrows(source):
    titles = {"n0": "ARGS"} | {box[0]: title for title, box in boxes(source).items()}
    return {(titles[x], titles[y]) for x, y in re.findall(r"(?m)^(n\d+)-->(n\d+)$", source)}


def marked(source):
    return [title for title, box in boxes(source).items() if "CHANGED" in box[1]]


def summary(repo):
    text = repo.wfgov("check", "--format", "markdown").out
    return text, [x.content for x in MarkdownIt().parse(text) if x.info == "mermaid"]


def layers(count, size, label="s"):
    """Phases in which each step takes from all of the phase before."""
    lines = ["let before = args.topic;"]
    for x in range(count):
        lines += [f'phase("p{x}");', 'let now = "";']
        options = (
            f'#{{ label: "{label}{x}-{y}", capability_mode: "read-only" }}' for y in range(size)
        )
        lines += [
            f'now += agent("Do {x} {y}: " + before, {z}).output;' for y, z in enumerate(options)
        ]
        lines += ["before = now;"]
    return "\n".join(lines)


def test_show_says_what_feeds_each_step(repo):
    repo.workflow(CHAIN + LAST)
    assert re.findall("· fed by (.*)", repo.ok("show").out) == [
        "the arguments",
        '"triage"',
        '"triage" and "plan"',
    ]


def test_a_whole_phase_is_named_as_one(repo):
    repo.workflow(layers(3, 3))
    assert repo.ok("show").out.count('fed by phase "p1"') == 3


def test_a_picture_has_the_powers_and_the_flows_that_no_path_implies(repo):
    repo.workflow(CHAIN)
    source = drawn(repo)
    assert {title: box[1:] for title, box in boxes(source).items()} == {
        "triage": ("web, mcp-by-name, read", "reads"),
        "plan": ("write", "acts"),
        "fix": ("execute, write", "runs"),
    }
    assert arrows(source) == {("ARGS", "triage"), ("triage", "plan"), ("plan", "fix")}
    assert "1 arrow left out" in source
    assert "Every step also has read, web and mcp-by-name" in source


def test_a_tangle_is_drawn_by_phase_and_a_stronger_step_stays_apart(repo):
    repo.workflow(
        layers(3, 6).replace('1-5", capability_mode: "read-only', '1-5", capability_mode: "execute')
    )
    assert arrows(drawn(repo)) == {
        ("ARGS", "s0-0 and 5 more"),
        ("s0-0 and 5 more", "s1-0 and 4 more"),
        ("s0-0 and 5 more", "s1-5"),
        ("s1-0 and 4 more", "s2-0 and 5 more"),
        ("s1-5", "s2-0 and 5 more"),
    }


@pytest.mark.parametrize("shape", [(4, 30), (120, 1), (58, 1, "$" * 28)])
def test_a_large_workflow_stays_within_the_limits_and_loses_no_step(repo, shape):
    repo.workflow(layers(*shape))
    source = drawn(repo)
    assert len(source) <= 20_000 and len(arrows(source)) <= 75
    more = sum(map(int, re.findall(r" and (\d+) more</b>", source)))
    assert len(boxes(source)) + more == shape[0] * shape[1]


def test_no_secret_is_drawn(repo):
    repo.workflow('agent("Use cli --token a1B2c3");')
    assert "Use " in drawn(repo) and "a1B2" not in drawn(repo)


@pytest.mark.parametrize(
    ("names", "args", "said"),
    [
        ([], [], "no workflow to draw"),
        (["a", "b"], [], "Name one of"),
        (["a"], ["--setup"], "Leave out --format mermaid"),
    ],
)
def test_what_cannot_be_drawn(repo, names, args, said):
    for name in names:
        repo.workflow(CHAIN, name)
    result = repo.wfgov("show", "--format", "mermaid", *args)
    assert (result.code, result.out, said in result.err) == (2, "", True)


@pytest.mark.parametrize(
    ("edited", "title", "expected"),
    [
        (CHAIN.replace("read-write", "all") + LAST, "4 steps, 1 changed", ["plan"]),
        (CHAIN.replace("Fix ", "Mend ") + LAST, "4 steps, 1 changed", ["fix"]),
        (CHAIN + LAST + 'agent("Go", #{ label: "ship" });', "5 steps, 1 changed", ["ship"]),
        (CHAIN, "3 steps", []),
    ],
)
def test_the_summary_folds_a_picture_and_marks_what_changed(repo, edited, title, expected):
    repo.adopt(body=CHAIN + LAST).workflow(edited)
    text, (source,) = summary(repo)
    assert marked(source) == expected
    assert f"<summary>A picture of {title}</summary>" in text
    assert "flowchart" not in unfolded(text)


def test_a_changed_step_keeps_its_own_box_in_a_large_workflow(repo):
    repo.adopt(body=layers(3, 25)).workflow(layers(3, 25).replace("Do 1 7:", "Undo 1 7:"))
    assert marked(*summary(repo)[1]) == ["s1-7"]


def test_a_label_cannot_leave_the_picture(governed):
    governed.workflow(CHAIN.replace('"plan"', r'"\n```\n</details><img src=x>"'))
    text, (source,) = summary(governed)
    assert "img" in source and "img" not in outside_code(text)


def test_pictures_give_way_where_room_is_short(governed):
    for n in range(12):
        governed.write(f".grok/workflows/w{n}.rhai", script(layers(30, 1, "$" * 9), f"w{n}"))
    text, sources = summary(governed)
    assert len(text.encode()) <= 65_536
    assert len(sources) + text.count("30 steps: left out for lack of room") == 10 > len(sources)
    assert "Not drawn: 2 further workflows." in text
