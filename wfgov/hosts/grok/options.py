"""What a map of agent options asks for."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.hosts.grok.definition import WHITE_SPACE
from wfgov.hosts.grok.facts import DEFAULT_TYPE
from wfgov.hosts.grok.tools import MODES
from wfgov.hosts.scripts.events import Options, labels_of
from wfgov.hosts.scripts.facts import Agent, Launch
from wfgov.lang.containers import field, or_else, words
from wfgov.lang.values import (
    ABSENT,
    BOOL,
    CHAR,
    FUNC,
    NIL,
    NULL,
    OTHER,
    STR,
    TRUE,
    Char,
    Map,
    Unknown,
    Value,
    atoms,
    kinds,
    only,
    reason,
)
from wfgov.model.choices import Mode
from wfgov.model.permissions import UNKNOWN_TEXT
from wfgov.model.text import HOLE

_KEYS = frozenset(
    "prompt label phase model agent_type capability_mode isolation_worktree fork_context "
    "resume_from output_schema effort".split()
)
_MEANT = {
    "capability": "capability_mode",
    "capabilities": "capability_mode",
    "mode": "capability_mode",
    "permissionmode": "capability_mode",
    "readonly": "capability_mode",
    "tools": "capability_mode",
    "allowedtools": "capability_mode",
    "disallowedtools": "capability_mode",
    "isolation": "isolation_worktree",
    "worktree": "isolation_worktree",
    "subagenttype": "agent_type",
    "type": "agent_type",
    "schema": "output_schema",
    "reasoningeffort": "effort",
    "description": "label",
} | {key.replace("_", ""): key for key in _KEYS}
_MAY_BE_TEXT = STR | CHAR | FUNC | OTHER


def _texts(value: Value) -> list[str | None]:
    """The strings that an option can be: None where it is not set, HOLE where it is unknown."""
    found: list[str | None] = []
    for atom in atoms(value):
        if isinstance(atom, str | Char):
            found.append(atom if isinstance(atom, str) else atom.text)
            continue
        if kinds(atom) & NIL:
            found.append(None)
        if kinds(atom) & _MAY_BE_TEXT:
            found.append(HOLE)
    return found


def _isolations(value: Value) -> set[bool]:
    """Whether the agent gets a worktree: each answer that is possible."""
    given = only(value, BOOL | NIL)
    if given is TRUE:
        return {True}
    may_be_true = (x is TRUE or (isinstance(x, Unknown) and x.kinds & BOOL) for x in atoms(given))
    return {False, any(may_be_true)}


def read_options(options: Map, prompt: Value | None) -> Options:
    mode, type_ = field(options, "capability_mode"), field(options, "agent_type")
    resume = field(options, "resume_from")
    isolation = field(options, "isolation_worktree")
    modes, types = _texts(mode), _texts(type_)
    inexact = [
        f"its {what} depends on {reason(value)}"
        for what, value, unknown in (
            ("mode", mode, HOLE in modes),
            ("agent type", type_, HOLE in types),
            ("isolation", isolation, isinstance(only(isolation, BOOL), Unknown)),
        )
        if unknown
    ]
    models = _texts(field(options, "model")) or [None]
    own = {
        Agent(
            None if name == HOLE else DEFAULT_TYPE if name is None else name,
            alone,
            model and model.replace(HOLE, UNKNOWN_TEXT),
        )
        for name in types or [None]
        for alone in _isolations(isolation)
        for model in models
    }
    agents: set[Agent] = set()
    for atom in atoms(resume):
        if isinstance(atom, Unknown) and atom.tags:
            agents.update(tag for tag in atom.tags if isinstance(tag, Agent))
            if atom.kinds == STR:
                continue
        elif kinds(atom) & _MAY_BE_TEXT and not (
            isinstance(atom, str) and not atom.strip(WHITE_SPACE)
        ):
            agents.add(Agent(None, False, UNKNOWN_TEXT))
            inexact.append(f"the agent that it resumes depends on {reason(atom)}")
        agents |= own
    valid: frozenset[Mode] = frozenset(
        "all" if x in (None, HOLE) else MODES[x] for x in modes if x in (None, HOLE, *MODES)
    )
    text = or_else(field(options, "prompt"), NULL) if prompt is None else prompt
    return Options(
        launch=Launch(valid, frozenset(agents)),
        inexact=inexact[0] if inexact else None,
        labels=labels_of(options),
        prompt=words(text),
        site=options.site,
        written_modes=(HOLE,)
        if HOLE in modes
        else tuple(x or "" for x in modes if x is None or x in MODES),
        written_types=tuple(name for name in types if name and name != HOLE),
        remarks=tuple(_remarks(options, modes)),
    )


def _remarks(options: Map, modes: list[str | None]) -> Iterator[tuple[str, str, str]]:
    key = "capability_mode"
    if HOLE in modes:
        yield "dynamic-mode", key, f"this step's mode depends on {reason(field(options, key))}"
    elif None in modes:
        yield "no-mode", key, "this step may have no capability_mode, and then gets every tool"
    if not modes:
        yield "refused-call", key, "capability_mode must be a string, so Grok refuses this call"
    for mode in modes:
        if mode is not None and mode != HOLE and mode not in MODES:
            valid = "read-only, read-write, execute or all"
            yield "refused-call", key, f'Grok refuses the mode "{mode}"; it takes {valid}'
    for name, value in options.fields.items():
        if name not in _KEYS and value is not ABSENT:
            meant = _MEANT.get(name.lower().replace("_", "").replace("-", "")) or _nearest(name)
            hint = f"; it is spelt {meant}" if meant else ""
            yield "ignored-option", name, f"Grok ignores the option {name}{hint}"


def _nearest(name: str) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(name.lower()[:40], sorted(_KEYS), 1, 0.8)), None)
