"""The audit as one page, from `page.html`. It requests nothing, and only its own script can run."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from wfgov.actions.audit.answers import forges_word
from wfgov.actions.audit.queries import totals
from wfgov.actions.audit.records import (
    AuditedRepository,
    AuditedRevision,
    AuditedStep,
    AuditedWorkflow,
)
from wfgov.model.permissions import CAPABILITIES, EVERYDAY, Capability
from wfgov.model.permissions.wording import calls
from wfgov.model.setup.wording import NOUNS, RISK_WORDS
from wfgov.report.audit import duration, headline
from wfgov.report.audit_setup import approval, holdings, past
from wfgov.report.terminal import clean

_TONES = {"approved": "good", "not approved": "warn", "revoked": "bad"}


class _Shown(NamedTuple):
    """A workflow as the page lays it out."""

    repository: str
    workflow: AuditedWorkflow
    latest: AuditedRevision | None
    tone: str
    timeline: list[tuple[AuditedRevision, tuple[Capability, ...]]]
    """Each revision, with the capabilities that it is compared with."""
    phases: dict[str, list[AuditedStep]]


def page(results: Sequence[AuditedRepository]) -> str:
    style, script = _shipped("page.css"), _shipped("page.js")
    environment = Environment(
        autoescape=True,
        finalize=_cleaned,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"calls": calls, "duration": _duration}
    environment.filters["forges_word"] = forges_word
    environment.filters |= {"approval": approval, "holdings": holdings, "past": past}
    environment.globals |= {"NOUNS": NOUNS, "RISK_WORDS": RISK_WORDS}
    environment.globals |= {"CAPABILITIES": CAPABILITIES, "EVERYDAY": EVERYDAY}
    return environment.from_string(_shipped("page.html")).render(
        headline=headline(totals(results)),
        remarks=[(x.repository, remark) for x in results for remark in _remarks(x)],
        workflows=[_shown(x.repository, workflow) for x in results for workflow in x.workflows],
        setups=[x for x in results if not x.known_setup.is_empty],
        style=Markup(style),
        script=Markup(script),
        style_sha256=_sha256(style),
        script_sha256=_sha256(script),
    )


def _shipped(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _sha256(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _cleaned(value: object) -> object:
    """Spell out the control and invisible characters in a value, which escaping leaves alone."""
    return value if isinstance(value, Markup) else clean(str(value))


def _duration(seconds: int | None) -> str:
    if seconds is None:
        return ""
    return duration(seconds) if seconds >= 60 else "under a minute"


def _remarks(result: AuditedRepository) -> Iterator[str]:
    if result.error:
        yield f"could not be audited: {result.error}"
    for reason in result.incomplete_because:
        yield f"this audit is incomplete: {reason}"
    if result.is_ungoverned:
        yield "has workflows and no policy"
    elif result.has_ungoverned_setup:
        yield "has set-up and no policy"
    if result.setup is None and not result.error:
        yield "this audit leaves its set-up out"
    for x in result.policy_changes:
        if x.is_unsigned:
            yield f"{x.author} changed the policy unsigned in {x.commit[:8]}, {x.date[:10]}"


def _shown(repository: str, workflow: AuditedWorkflow) -> _Shown:
    newest_first = workflow.revisions[::-1]
    # A filter may have left the latest revision out.
    latest = next((x for x in newest_first if x.digest == workflow.latest), None)
    latest = latest or next(iter(newest_first), None)
    timeline, on_main = [], None
    for revision in workflow.revisions:
        timeline.append((revision, revision.capabilities if on_main is None else on_main))
        if revision.on_main:
            on_main = revision.capabilities
    phases: dict[str, list[AuditedStep]] = {}
    for step in workflow.steps:
        phases.setdefault(step.phase or "", []).append(step)
    # A signature alone may fall short of the quorum, so only the state says "approved".
    tone = _TONES.get(workflow.state.partition(" by ")[0], "quiet")
    return _Shown(repository, workflow, latest, tone, timeline, phases)
