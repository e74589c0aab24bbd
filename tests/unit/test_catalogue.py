"""The table of rules agrees with the code that reports them.

tests/cli/test_rules.py also makes each rule fire, with the example on its page.
"""

import ast
import importlib
import inspect
import re
from functools import cache

import pytest

from tests.support.scenario import ROOT
from wfgov.policy.catalogue import RULES
from wfgov.policy.rules import files, steps

SOURCE = ROOT / "wfgov"
ID = re.compile(r"[a-z]+(-[a-z]+)+")
MAKERS = {"about", "_about", "Finding", "_finding", "Remark", "_remark", "Fault", "skipped"}


def ids_in(node):
    """The ids that an expression can give."""
    match node:
        case ast.Constant(str(text)) if ID.fullmatch(text):
            return {text}
        case ast.IfExp(_, one, other):
            return ids_in(one) | ids_in(other)
        case ast.BoolOp(_, values) | ast.Call(ast.Attribute(ast.Dict(_, values), "get")):
            return set().union(*map(ids_in, values))
    return set()


def reported_by(source, tuples=True):
    """The ids in some code: given to what makes a finding, called `rule`, or before a message."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), args) if name in MAKERS:
                found.update(*map(ids_in, args[:2]))
            case ast.keyword("rule", value) | ast.Assign([ast.Name("rule")], value):
                found |= ids_in(value)
            case ast.Tuple([first, message, *_]) if tuples and not is_word(message):
                found |= ids_in(first)
    return found


def is_word(node):
    return isinstance(node, ast.Constant) and " " not in str(node.value)


@cache
def reported_in(package):
    # Only these pass a rule along in a plain tuple.
    tuples = package in ("hosts", "policy")
    paths = (SOURCE / package).rglob("*.py")
    return set().union(*(reported_by(path.read_text("utf-8"), tuples) for path in paths))


def checks_of(rule):
    return [getattr(rule, x) for x in rule._fields if x.startswith("on_") and getattr(rule, x)]


@pytest.mark.parametrize(
    "code",
    [
        'about(revision, "new-rule", message)',
        'self._remark("new-rule", message, spot)',
        'Fault("new-rule" if linked else None, reason)',
        'Fault(known or "new-rule", reason)',
        'finding._replace(rule="new-rule")',
        'rule = {"file": "new-rule"}.get(kind)',
        'remarks.append(("new-rule", f"{key} is ignored", line))',
    ],
)
def test_each_way_of_reporting_is_seen(code):
    assert reported_by(code) == {"new-rule"}


def test_the_ids_that_are_reported_are_those_of_the_table():
    packages = [x.parent.name for x in SOURCE.glob("*/__init__.py")]
    assert set().union(*map(reported_in, packages)) == RULES.keys()


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_row_names_the_check_that_reports_it(rule):
    assert checks_of(rule)
    for check in checks_of(rule):
        # A check that is slow to import is named through a function that loads it.
        loaded = re.findall(r"^ +from (wfgov\S+) import", inspect.getsource(check), re.M)
        modules = [inspect.getmodule(check), *map(importlib.import_module, loaded)]
        ids = set().union(*(reported_by(inspect.getsource(x)) for x in modules))
        if check in (steps.host_remarks, files.faults):
            ids |= reported_in("hosts") | reported_in("workflows")
        assert rule.id in ids


def test_no_id_has_two_rows():
    table = (SOURCE / "policy/catalogue.py").read_text("utf-8")
    assert re.findall(r'Rule\(\s*"(.*?)"', table) == list(RULES)
