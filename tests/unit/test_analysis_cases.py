"""Scripts at the edges of the analysis, and ordinary ones that it must not blur."""

import json
import subprocess

import pytest

from scripts.fuzz_claude import interpreted
from scripts.javascript_programs import HEADER
from tests.support.scenario import ROOT, Repo, peer
from wfgov.lang.javascript import standard
from wfgov.lang.javascript.standard import Native
from wfgov.model.permissions import exceeds, total

CASES = json.loads((ROOT / "fixtures/analysis/cases.json").read_text("utf-8"))
READER = "---\nname: reader\ndescription: d\ntools: Read\n---\nRead.\n"
SHARED_COUNTER = "pool"
"""Its workers share a counter, and what tasks share has no bound."""


def each(kind):
    return pytest.mark.parametrize("case", CASES[kind], ids=lambda case: case["id"])


def file_of(case):
    return f"{case['id']}.{'js' if case['host'] == 'claude' else 'rhai'}"


@pytest.fixture(scope="module")
def shown(tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("cases").resolve()
    project = Repo(folder / "project", folder / "home", cache)
    project.write(".claude/agents/reader.md", READER)
    cases = CASES["launches"] + CASES["idioms"]
    for case in cases:
        project.write(file_of(case), case["script"])
    workflows = project.ok("show", "--format", "json", *map(file_of, cases)).json["workflows"]
    return {workflow["path"]: workflow["permissions"] for workflow in workflows}


def wide_calls(permissions):
    return total(x["max_calls"] for x in permissions["grants"] if "execute" in x["capabilities"])


@each("launches")
def test_every_launch_is_granted(shown, case):
    assert not exceeds(case["wide"], wide_calls(shown[file_of(case)]))


@each("launches")
def test_the_interpreter_needs_no_backstop_to_find_it(case):
    if case["host"] == "claude":
        steps = interpreted(case["script"]).steps
        launches = (pair for step in steps for pair in step.launches.items())
        wide = (most for x, (_, most) in launches if {y.type for y in x.agents} != {"reader"})
        assert not exceeds(case["wide"], total(wide))


@each("idioms")
def test_ordinary_code_is_exact_and_bounded(shown, case):
    permissions = shown[file_of(case)]
    assert (permissions["exact"], wide_calls(permissions)) == (True, 0)
    assert not exceeds(case["calls"], permissions["max_calls"])
    assert (permissions["max_calls"] is None) == (case["id"] == SHARED_COUNTER)


INHERITED = {
    "Object.prototype": standard.OF_OBJECTS,
    "Array.prototype": standard.OF_ARRAYS,
    "Function.prototype": standard.OF_FUNCTIONS,
    "Promise.prototype": standard.OF_NATIVES[Native.PROMISE],
    "RegExp.prototype": standard.OF_NATIVES[Native.REGEX],
    "[].values().__proto__": standard.OF_NATIVES[Native.ITERATOR],
    "[].values().__proto__.__proto__": standard.OF_NATIVES[Native.ITERATOR],
    "Error.prototype": standard.OF_LIBRARY,
    "RegExp": standard.OF_LIBRARY,
    **{f"{x}.prototype": standard.OF_PRIMITIVES for x in ("String", "Number", "Boolean")},
    **{f"{x}.prototype": standard.OF_COLLECTIONS for x in ("Map", "Set", "WeakMap", "WeakSet")},
    **dict.fromkeys(
        "Object Array String Number Map Set Error Promise".split(), standard.OF_CONSTRUCTORS
    ),
}


def test_the_engine_has_no_inherited_name_that_is_not_listed():
    code = f"console.log(JSON.stringify([{','.join(INHERITED)}].map(Object.getOwnPropertyNames)))"
    listed = json.loads(subprocess.check_output([peer("node"), "--eval", code]))
    unknown = {x: set(names) - INHERITED[x] for x, names in zip(INHERITED, listed, strict=True)}
    assert {owner: names for owner, names in unknown.items() if names} == {}


@pytest.mark.parametrize(
    ("body", "prompt", "label"),
    [
        ('const dir = args.dir || "build"; agent(`in ${dir}`, {label: dir})', "in … | build", "…"),
        ('for (const k of args ?? ["a", "b"]) agent("p", {label: `survey:${k}`})', "p", "survey:…"),
    ],
)
def test_a_callers_text_is_not_shown_as_its_fallback(body, prompt, label):
    (step,) = interpreted(HEADER + body).steps
    assert step.prompt == prompt
    assert {x for labels, _ in step.launches.values() for x in labels} == {label}
