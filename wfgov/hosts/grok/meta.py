"""A script's `meta`. To list a script, Grok runs it with no arguments and no host functions."""

from __future__ import annotations

import re
from collections.abc import Callable

from wfgov.hosts.base import Fault
from wfgov.hosts.grok.definition import WHITE_SPACE
from wfgov.hosts.scripts.facts import Meta
from wfgov.lang import ir
from wfgov.lang.containers import words
from wfgov.lang.interpreter import Interpreter
from wfgov.lang.lattice import join_all
from wfgov.lang.rhai.machine import RhaiMachine
from wfgov.lang.values import ABSENT, BOTTOM, NULL, STR, Array, Map, Union, Unknown, Value
from wfgov.model.permissions import UNKNOWN_TEXT, Spot
from wfgov.model.text import HOLE
from wfgov.support.budget import TooComplexError

NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_OPENING = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_MENTION = re.compile(r"\bmeta\b")
_STEPS = 40_000
"""Well below the operations after which Grok stops the run."""


class _InvalidError(Exception):
    pass


class _UncertainError(Exception):
    pass


class _NoHost:
    def knows(self, name: str) -> bool:
        return False

    def call(self, m: Interpreter, name: str, args: list[Value], pos: int) -> Value:
        return BOTTOM

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        pass


def probe(
    source: str, program: ir.Program, spot: Callable[[int], Spot], may_abort: bool
) -> Meta | Fault:
    opening = _OPENING.match(source)
    start = opening.end() if opening else 0
    try:
        if not source.startswith(("let meta", "const meta"), start):
            raise _InvalidError("must begin with `let meta = #{ … };`, spelt with one space")
        lets = [x for x in program.body if isinstance(x, ir.Let) and x.var.name == "meta"]
        whole = may_abort or len(_MENTION.findall(source)) > 1 or lets != program.body[1:2]
        machine = RhaiMachine(program, _NoHost(), _STEPS, {"args": NULL}, exact_errors=True)
        machine.unroll_steps = _STEPS
        ends = machine.execute(program.body if whole else program.body[:2]).ends
        if machine.aborts:
            reason = "crashes Grok as soon as it is listed: it assigns to a constant's property"
            return Fault("host-crash", reason, spot(machine.aborts[0]))
        slots = [machine.frame.slots.get(let.var) for let in reversed(lets)]
        last = (next((end.env[slot] for slot in slots if slot in end.env), NULL) for end in ends)
        return _validated(join_all(last))
    except _InvalidError as error:
        return Fault("unloadable-workflow", str(error), spot(start))
    except (TooComplexError, _UncertainError):
        return Meta(None, "")


def _record(value: Value, what: str, keys: tuple[str, ...]) -> dict[str, Value]:
    if isinstance(value, Union | Unknown) or (isinstance(value, Map) and value.rest is not ABSENT):
        raise _UncertainError
    if not isinstance(value, Map):
        raise _InvalidError(f"has no map as its {what} once it is run without arguments")
    fields: dict[str, Value] = {
        key: field for key, field in value.fields.items() if field is not ABSENT
    }
    for key, field in fields.items():
        if key not in keys:
            if isinstance(field, Union):
                raise _UncertainError
            raise _InvalidError(f"has the key {key} in its {what}; Grok allows {', '.join(keys)}")
    return fields


def _text(value: Value, what: str, limit: int, required: bool) -> str:
    if isinstance(value, Unknown) and value.kinds == STR and what != "meta.name":
        return words(value).replace(HOLE, UNKNOWN_TEXT)
    if isinstance(value, Union | Unknown):
        raise _UncertainError
    if value is NULL and not required:
        return ""
    if not isinstance(value, str) or (required and not value.strip(WHITE_SPACE)):
        raise _InvalidError(f"needs a string{' that is not blank' * required} as {what}")
    if len(value.encode()) > limit:
        raise _InvalidError(f"has more than {limit:,} bytes in {what}")
    return value


def _validated(value: Value) -> Meta:
    meta = _record(value, "meta", ("name", "description", "when_to_use", "phases"))
    name = _text(meta.get("name", NULL), "meta.name", 64, required=True)
    if not NAME.fullmatch(name):
        raise _InvalidError(
            "needs a name of lower-case letters and digits, joined by single hyphens"
        )
    description = _text(meta.get("description", NULL), "meta.description", 1024, required=True)
    _text(meta.get("when_to_use", NULL), "meta.when_to_use", 2048, required=False)
    if "phases" in meta:
        _check_phases(meta["phases"])
    return Meta(name, description)


def _check_phases(phases: Value) -> None:
    if isinstance(phases, Union | Unknown) or (
        isinstance(phases, Array) and phases.tail is not BOTTOM
    ):
        raise _UncertainError
    if not isinstance(phases, Array) or len(phases.head) > 64:
        raise _InvalidError("needs an array of at most 64 maps as meta.phases")
    titles = set()
    for item in phases.head:
        phase = _record(item, "phase", ("title", "detail"))
        title = _text(phase.get("title", NULL), "a phase's title", 128, required=True)
        _text(phase.get("detail", NULL), "a phase's detail", 1024, required=False)
        if title in titles and UNKNOWN_TEXT not in title:
            raise _InvalidError(f'has two phases with the title "{title}"')
        titles.add(title)
