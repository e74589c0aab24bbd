"""What the options of `agent()` ask for."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.hosts.claude.facts import DEFAULT_TYPE
from wfgov.hosts.scripts.events import Options, labels_of
from wfgov.hosts.scripts.facts import Agent, Launch
from wfgov.lang.containers import field, words
from wfgov.lang.javascript.foreign import is_intrinsic
from wfgov.lang.values import ABSENT, BOOL, NIL, Map, Value, atoms, kinds, reason
from wfgov.model.permissions import UNKNOWN_TEXT
from wfgov.model.text import HOLE

_BY_TYPE = "only the definition of its agentType limits an agent"
_IGNORED = dict.fromkeys(
    "tools allowedtools disallowedtools bashcommandclamp permissionmode capabilitymode".split(),
    _BY_TYPE,
) | {
    "agenttype": "it is spelt agentType",
    "subagenttype": "it is spelt agentType",
    "worktree": 'write isolation: "worktree"',
    "isolationworktree": 'write isolation: "worktree"',
}


def texts(value: Value) -> list[str | None]:
    """The strings that an option can be: None where it is not set, HOLE where it is unknown."""
    found: list[str | None] = []
    for atom in atoms(value):
        if isinstance(atom, str):
            found.append(atom or None)
            continue
        if is_intrinsic(atom):  # What `table[key]` inherits is no name, and the host refuses it.
            continue
        found += [None] if kinds(atom) & (NIL | BOOL) else []
        found += [HOLE] if kinds(atom) & ~(NIL | BOOL) else []
    return found or [None]


def read_options(options: Map, prompt: Value) -> Options:
    type_, isolation = field(options, "agentType"), field(options, "isolation")
    types, isolations = texts(type_), texts(isolation)
    # The host ignores an isolation that it does not know.
    isolations += [None] if any(map(is_intrinsic, atoms(isolation))) else []
    isolated = {True, False} if HOLE in isolations else {x == "worktree" for x in isolations}
    agents = frozenset(
        Agent(
            None if name == HOLE else name or DEFAULT_TYPE,
            alone,
            model and model.replace(HOLE, UNKNOWN_TEXT),
        )
        for name in types
        for alone in isolated
        for model in texts(field(options, "model"))
    )
    inexact = (
        f"its {what} depends on {reason(value)}"
        for what, value, known in (
            ("agent type", type_, types),
            ("isolation", isolation, isolations),
        )
        if HOLE in known
    )
    return Options(
        launch=Launch(frozenset({"all"}), agents),
        inexact=next(inexact, None),
        labels=labels_of(options),
        prompt=words(prompt),
        site=options.site,
        written_types=tuple(name for name in types if name and name != HOLE),
        remarks=tuple(_remarks(options, isolations)),
    )


def _remarks(options: Map, isolations: list[str | None]) -> Iterator[tuple[str, str, str]]:
    for name, value in options.fields.items():
        hint = _IGNORED.get(name.lower().replace("_", "").replace("-", ""))
        if hint and name != "agentType" and value is not ABSENT:
            yield "ignored-option", name, f"Claude Code is not known to honour {name}; {hint}"
    for given in isolations:
        if given not in (None, HOLE, "worktree", "none"):
            yield (
                "ignored-option",
                "isolation",
                f'isolation "{given}" isolates nothing; only "worktree" does',
            )
