import json
import random

import pytest

from tests.support.scenario import FIXTURES, script
from wfgov.formats.source import Lines, ParseError
from wfgov.hosts.grok.script import LIMITS, read_script
from wfgov.lang.rhai.lexer import tokenise
from wfgov.lang.rhai.parser import parse

CASES = json.loads((FIXTURES / "grok/rhai-engine.json").read_text())


def compiles(text):
    try:
        parse(text, LIMITS, ["args"])
    except ParseError:
        return False
    return True


@pytest.mark.parametrize("case", CASES, ids=[ascii(case["src"])[:40] for case in CASES])
def test_compiles_what_the_engine_does(case):
    assert compiles(case["src"]) == (not case["result"].startswith("PARSE"))


STRINGS = [x for x in CASES if x["result"].startswith('OK "') and "ent" not in x["src"]]


@pytest.mark.parametrize("case", STRINGS, ids=[ascii(case["src"])[:40] for case in STRINGS])
def test_a_string_is_the_engines_or_unknown(case):
    functions, _, rest = (
        case["src"].rpartition("} ") if "fn " in case["src"] else ("", "", case["src"])
    )
    source = f'{functions}{"}" * bool(functions)} agent("p", #{{ label: {{\n{rest}\n}} }});'
    (found,) = read_script(source.encode()).steps
    assert found.label == json.loads(case["result"][3:]) or (found.label is None and "[" in rest)


@pytest.mark.parametrize(
    ("shape", "top", "inside"),
    [
        (lambda n: "let x = " + "(" * n + "1" + ")" * n + ";", 62, 29),
        (lambda n: "let x = " + "#{a:" * n + "1" + "}" * n + ";", 41, 19),
        (lambda n: "{" * n + "1" + "}" * n, 63, 30),
        (lambda n: "if args {" * n + "1" + "}" * n, 42, 20),
        (lambda n: "let x = 1" + " + 1" * n + ";", 125, 59),
        (lambda n: "let x = args" + ".a" * n + ";", 125, 59),
        (lambda n: "if args {}" + " else if args {}" * n, 125, 59),
    ],
)
def test_nesting_stops_where_the_engine_stops(shape, top, inside):
    assert [compiles(shape(top)), compiles(shape(top + 1))] == [True, False]
    assert [compiles(f"fn f() {{ {shape(n)} }}") for n in (inside, inside + 1)] == [True, False]


@pytest.mark.parametrize("opener", ["(", "[", "{", "#{a:", "`${", "-", "!", "||", "if "])
def test_very_deep_nesting_is_refused(opener):
    assert not compiles("let x = " + f"{opener} " * 100_000)


def test_an_error_has_its_line_and_column():
    text = 'let a = 1;\r\nlet s = "né"; let match = 2;'
    with pytest.raises(ParseError) as raised:
        parse(text, LIMITS)
    assert Lines(text).locate(raised.value.pos) == (2, 19)
    assert "reserved" in raised.value.message


def test_damaged_scripts_compile_or_are_refused():
    sources = [
        x["script"]
        for x in json.loads((FIXTURES / "grok/grok-permissions.json").read_text())["cases"]
    ]
    rng, verdicts = random.Random(1), set()
    for _ in range(1500):
        text = rng.choice(sources)
        cuts = tokenise(text)[1]
        pieces = [text[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)]
        for _ in range(rng.randint(1, 3)):
            pieces[rng.randrange(len(pieces))] = rng.choice(
                [*pieces, "", "`", "${", "\\", "'", "#"]
            )
        verdicts.add(type(read_script("".join(pieces).encode())).__name__)
    assert verdicts == {"Facts", "Fault"}


def test_conflict_markers_are_named(repo):
    repo.write(".grok/workflows/review.rhai", script("<<<<<<< HEAD\n1;\n=======\n2;\n>>>>>>> x"))
    (finding,) = repo.check().json["findings"]
    assert (finding["line"], "merge-conflict" in finding["message"]) == (2, True)
