"""The audit as one page, from `page/`. It requests nothing, and only its own script can run."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from wfgov.actions.audit.answers import UNKNOWN, forges_word
from wfgov.actions.audit.front import TITLES, front
from wfgov.actions.audit.queries import totals
from wfgov.actions.audit.reasons import ranked
from wfgov.actions.audit.records import (
    REASON_KINDS,
    AuditedRepository,
    AuditedRevision,
    AuditedStep,
    AuditedWorkflow,
)
from wfgov.model.permissions import ABILITIES, CAPABILITIES, EVERYDAY, Capability
from wfgov.model.permissions.wording import calls
from wfgov.model.setup.wording import NOUNS, RISK_WORDS
from wfgov.report import audit_front
from wfgov.report.audit import duration, headline
from wfgov.report.audit_setup import approval, holdings, past
from wfgov.report.terminal import clean
from wfgov.support.grouping import grouped

_TONES = {"approved": "good", "not approved": "warn", "revoked": "bad"}
_KIND_TONES = dict.fromkeys(REASON_KINDS, "warn") | {
    "revoked": "bad",
    "bypass": "bad",
    "gate-off": "bad",
    "any-command": "bad",
    "no-policy": "quiet",
}
_WHOLE = 50
"""So many repositories are listed in full. All of a large fleet would not open in a browser."""


class _Shown(NamedTuple):
    """A workflow as the page lays it out."""

    workflow: AuditedWorkflow
    timeline: list[tuple[AuditedRevision, tuple[Capability, ...]]]
    """Each revision, with the capabilities that it is compared with."""
    phases: dict[str, list[AuditedStep]]


def page(results: Sequence[AuditedRepository]) -> str:
    results = ranked(results)
    opening = front(results)
    style, script = _shipped("page.css"), _shipped("page.js")
    links = {
        id(workflow): f"r{rank}-{at}"
        for rank, result in enumerate(results, 1)
        if rank <= _WHOLE or result.history
        for at, workflow in enumerate(result.workflows)
    }
    standings = [(x, audit_front.standing(x)) for x in results]
    workflows = {
        part: [(x, y, links.get(id(y))) for x, found in standings for y in getattr(found, part)]
        for part in audit_front.Standing._fields
    }
    template = _environment().get_template("page.html")
    return template.render(
        front=opening,
        results=results,
        is_fleet=len(results) > 1,
        age=audit_front.age(opening),
        figures=audit_front.figures(opening, results),
        headline=headline(totals([x for x in results if x.history])),
        remarks=audit_front.remarks(results),
        uses=grouped(opening.uses, lambda x: x.kind),
        workflows=workflows,
        ids={x.repository: f"r{rank}" for rank, x in enumerate(results, 1)},
        link=lambda workflow: links[id(workflow)],
        style=Markup(style),
        script=Markup(script),
        style_sha256=_sha256(style),
        script_sha256=_sha256(script),
    )


def _environment() -> Environment:
    environment = Environment(
        # The indentation would be repeated in every row.
        loader=FunctionLoader(lambda name: re.sub(r"(?m)^ +", "", _shipped(name))),
        autoescape=True,
        finalize=_cleaned,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "approval": approval,
        "by_kind": audit_front.by_kind,
        "calls": calls,
        "duration": _duration,
        "forges_word": forges_word,
        "holdings": holdings,
        "number": "{:,}".format,
        "past": past,
        "shown": _shown,
        "standing": audit_front.standing,
        "tone": _tone,
    }
    environment.globals |= {
        "ABILITIES": ABILITIES,
        "CAPABILITIES": CAPABILITIES,
        "EVERYDAY": EVERYDAY,
        "KIND_TONES": _KIND_TONES,
        "NOTHING_TO_FIX": audit_front.NOTHING_TO_FIX,
        "NOUNS": NOUNS,
        "RISK_WORDS": RISK_WORDS,
        "TITLES": TITLES,
        "UNKNOWN": UNKNOWN,
        "USE_TITLES": audit_front.USE_TITLES,
        "WHOLE": _WHOLE,
    }
    return environment


def _shipped(name: str) -> str:
    return files(__package__).joinpath("page").joinpath(name).read_text("utf-8")


def _sha256(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _cleaned(value: object) -> object:
    """Spell out the control and invisible characters in a value, which escaping leaves alone."""
    return value if isinstance(value, Markup) else clean(str(value))


def _duration(seconds: int | None) -> str:
    if seconds is None:
        return ""
    return duration(seconds) if seconds >= 60 else "under a minute"


def _tone(workflow: AuditedWorkflow) -> str:
    # A signature alone may fall short of the quorum, so only the state says "approved".
    return _TONES.get(workflow.state.partition(" by ")[0], "quiet")


def _shown(workflow: AuditedWorkflow) -> _Shown:
    timeline, on_main = [], None
    for revision in workflow.revisions:
        timeline.append((revision, revision.capabilities if on_main is None else on_main))
        if revision.on_main:
            on_main = revision.capabilities
    return _Shown(workflow, timeline, grouped(workflow.steps, lambda x: x.phase or ""))
