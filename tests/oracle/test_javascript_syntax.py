"""The tree that wfgov follows is the engine's, or the script is not followed."""

import json
import random

import pytest

from tests.support.scenario import ROOT
from wfgov.hosts.base import Fault
from wfgov.hosts.claude.facts import HELPER
from wfgov.hosts.claude.script import read_script
from wfgov.lang.javascript.parsing import parse

HEADER = 'export const meta = {name: "w", description: "d"}\n'
BREAKS = ["\n", "\r", "\r\n", "\u2028", "\u2029", "/*\n*/", "/*\u2028*/", "// c\r", "//\u2029"]
SPACES = [" ", "\t", "\v", "\f", "\xa0", "\ufeff", "\u1680", "\u2003", "\u3000", "/* c */"]
# Each line break, written ¶, either ends a statement or means nothing.
LAYOUTS = {
    "f = () => {}¶(g)()": "f = () => {}; (g)()",
    "f = () => {}¶[g].map(h)": "f = () => {}; [g].map(h)",
    "f = async x => {}¶`a`": "f = async x => {}; `a`",
    "f = () => {}¶/a/.test(b)": "f = () => {}; /a/.test(b)",
    "f = () => {}¶-g()": "f = () => {}; -g()",
    "f = () => a¶(g)": "f = () => a(g)",
    "f = function () {}¶(g)": "f = function () {}(g)",
    "return¶(a)": "return; (a)",
    "return¶[a]": "return; [a]",
    "return¶-a": "return; -a",
    "l: for (;;) { break¶l }": "l: for (;;) { break; l }",
    "l: for (;;) { continue¶l }": "l: for (;;) { continue; l }",
    "async¶function f() {}": "async; function f() {}",
    "async¶x => x": "async; x => x",
    "function* f() { yield¶(a) }": "function* f() { yield; (a) }",
    "a¶++¶b": "a; ++b",
    "a++¶(b)": "a++; (b)",
    "a¶/b/g": "a / b / g",
    "a¶in¶b": "a in b",
    "a¶in_¶instanceof$": "a; in_; instanceof$",
    "a¶.5": "a; .5",
    "let¶a¶(b)": "let a; (b)",
    "let a¶[b] = c": "let a; [b] = c",
    "await¶a": "await a",
    "if (a) b¶else c": "if (a) b; else c",
    "class A { get¶b() {} }": "class A { get b() {} }",
    "class A { async¶b() {} }": "class A { async; b() {} }",
    "class A { static¶b¶*c() {} }": "class A { static b; *c() {} }",
    "class A { a¶[b] = 1 }": "class A { a; [b] = 1 }",
}
NOT_FOLLOWED = {
    "a = 1 <!-- agent('w')": "an HTML comment",
    "--> agent('w')": "an HTML comment",
    "function f(await) {}": "`await` as a name",
    "var yield = 1": "`yield` as a name",
    "{ using a = b }": "`using`",
    "@a class B {}": "a decorator",
    "for (var a = agent('w') in {});": "a first value",
    "for await (let [a] of b);": "cannot read",
}


def shape(source):
    root, doubt = parse(source.encode())
    assert doubt is None
    return str(root)


def facts_of(body):
    return read_script((HEADER + body).encode())


@pytest.mark.parametrize("source", LAYOUTS)
def test_a_line_break_means_what_it_does_to_the_engine(source):
    assert {shape(source.replace("¶", x)) for x in BREAKS} == {shape(LAYOUTS[source])}


@pytest.mark.parametrize("space", SPACES)
def test_other_space_ends_nothing(space):
    assert shape(f"#!/bin/x\nreturn{space}(a){space}+{space}b") == shape("return (a) + b")


def test_positions_are_the_files():
    (step,) = facts_of('/* é\u2028 */ let f = () => {}\n\xa0agent("p")').steps
    assert (step.spot.line, step.spot.column) == (3, 2)


@pytest.mark.parametrize("name", ["asi-iife", "return-paren", "await-regex2"])
def test_a_launch_behind_a_misreading_is_granted(name):
    cases = json.loads((ROOT / "fixtures/analysis/cases.json").read_text(encoding="utf-8"))
    (source,) = (case["script"] for case in cases["launches"] if case["id"] == name)
    launches = (launch for step in read_script(source.encode()).steps for launch in step.launches)
    assert any(agent.type != "reader" for launch in launches for agent in launch.agents)


@pytest.mark.parametrize(
    "value", ["/'/.test(agent('w')) //' /1", "[agent('w')][0]", "`${agent('w')}`", "(agent)('w').x"]
)
def test_await_is_an_operator_whatever_follows_it(value):
    (step,) = facts_of(f"await {value}").steps
    assert (step.inexact, step.max_calls) == (None, 1)


@pytest.mark.parametrize("body", NOT_FOLLOWED)
def test_doubtful_syntax_is_not_followed(body):
    facts = facts_of(f"log(1)\n{body}\n")
    (step,) = facts.steps
    assert (facts.meta.name, facts.complete, step.max_calls) == ("w", False, None)
    assert step.inexact.startswith("line 3 has ")
    assert NOT_FOLLOWED[body] in step.inexact


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("/* " * 160_000, "comment is not closed"),
        ("'a\n" * 160_000, "string is not closed"),
        ("`${" * 3000 + "`" + "a" * 400_000, "template is not closed"),
        ("/[" * 240_000, "regular expression is not closed"),
        ("(" * 480_000, "nests more deeply"),
        ("a b ) " * 80_000, "expected ';'"),
        ("throw\na", "same line"),
    ],
    ids=range(7),
)
def test_bad_syntax_is_refused_at_its_first_error(body, message):
    fault = facts_of(body)
    assert fault.rule == "unloadable-workflow"
    assert message in fault.reason


@pytest.mark.parametrize("lines", [1, 3000])
def test_tree_sitter_stops_at_its_first_error(lines):
    """Left to recover, it would take many minutes."""
    (step,) = facts_of("  log( `a  b` )\n" * lines + "1 => 1" + ", a => ()" * 40_000).steps
    assert step.inexact.startswith(f"line {lines + 2} has syntax")


def test_a_slow_machine_finds_no_error_in_a_sound_script(monkeypatch):
    monkeypatch.setattr("wfgov.lang.javascript.parsing._SECONDS_A_BYTE", -1)
    assert parse(b"log(1);" * 200 + b"return { a: b, c }").doubt is None


def test_a_literal_is_never_taken_for_code():
    (step,) = facts_of('await (/[/*`]/g); agent("/* \0 */ <!--")').steps
    assert (step.prompt, step.inexact) == ("/* \0 */ <!--", None)


def test_a_long_script_is_followed():
    assert facts_of("log(`é`)\n" * 5000 + 'agent("p")').max_calls == 1


@pytest.mark.parametrize(
    "source",
    [
        'import a, {b} from "c"\nexport * from "d"\nexport {b as c}\nexport default a // meta',
        "export default function () {}\nexport const here = import.meta.url",
        "const meta1 = (",
    ],
)
def test_a_module_without_meta_is_a_helper(source):
    assert read_script(source.encode()) is HELPER


def test_doubt_before_meta_does_not_make_a_helper():
    assert read_script(f"var yield\n{HEADER}".encode()).rule == "unloadable-workflow"


def test_a_lone_surrogate_stays_out_of_meta():
    facts = read_script(rb'export const meta = {name: "\ud800", description: "\ud83d\ude00"}')
    assert tuple(facts.meta) == ("\ufffd", "\U0001f600")


def test_any_run_of_tokens_gets_an_answer():
    words = (
        "await async yield let using function class static get new import export default for of in "
        "if else do while return a 1 'b' ` ${ ( ) [ ] { } / . ?. ... => = , ; : ? * ++ @ #a \n"
    ).split(" ")
    rng = random.Random(0)
    answers = [facts_of(" ".join(rng.choices(words, k=rng.randint(1, 6)))) for _ in range(3000)]
    assert {isinstance(answer, Fault) for answer in answers} == {True, False}
