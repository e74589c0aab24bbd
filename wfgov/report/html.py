"""The audit as one page. It requests nothing, and only its own script can run."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from typing import Any

from wfgov.actions.audit.queries import is_unsigned
from wfgov.model.permissions import CAPABILITIES, EVERYDAY
from wfgov.model.permissions.wording import calls, counted
from wfgov.report.terminal import clean
from wfgov.support.errors import WfgovError

Json = dict[str, Any]
_TONES = {"approved": "good", "not approved": "warn", "revoked": "bad"}


class _Markup(str):
    """Text that is already safe. Every other value is escaped on its way into a tag."""

    __slots__ = ()


def _tag(name: str, *children: object, **attributes: str) -> _Markup:
    inner = "".join(x if isinstance(x, _Markup) else escape(clean(str(x))) for x in children)
    listed = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return _Markup(f"<{name}{listed}>{inner}</{name}>")


def _table(heads: Iterable[str], rows: Iterable[Iterable[object]], **attributes: str) -> _Markup:
    head = _tag("thead", _tag("tr", *(_tag("th", x, scope="col") for x in heads)))
    body = _tag("tbody", *(_tag("tr", *(_tag("td", x) for x in row)) for row in rows))
    return _tag("div", _tag("table", head, body, **attributes), class_="scroll")


def _badge(text: str, tone: str = "") -> _Markup:
    return _tag("span", text, class_=f"badge {tone}")


def _capabilities(held: Iterable[str], before: Iterable[str] | None = None) -> _Markup:
    """With what was gained and lost since `before`."""
    now = set(held)
    old = now if before is None else set(before)
    badges = (
        _badge(f"+{x}", "bad") if x not in old
        else _tag("del", x, class_="badge quiet") if x not in now
        else _badge(x, "quiet" if x in EVERYDAY else "")
        for x in CAPABILITIES
        if x in now | old
    )  # fmt: skip
    return _tag("span", *badges)


def _standing(revision: Json) -> _Markup:
    if revision["revoked"]:
        return _badge("revoked", "bad")
    if not revision["approved_by"]:
        return _badge("not approved", "warn")
    own = [_badge("by its author", "warn")] if revision["self_approved"] else []
    return _tag("span", _badge(f"signed by {', '.join(revision['approved_by'])}"), *own)


def _duration(seconds: int | None) -> str:
    if seconds is None:
        return ""
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return counted(seconds // size, unit)
    return "under a minute"


def _timeline(revisions: list[Json]) -> Iterator[list[object]]:
    before = None
    for x in revisions:
        yield [
            x["date"][:10],
            _tag(
                "span",
                _tag("code", x["commit"][:8]),
                *[_badge("side branch", "quiet")] * (not x["on_main"]),
            ),
            x["author"],
            x["verdict"] if x["previous"] else "added",
            _capabilities(x["capabilities"], before),
            _standing(x),
            _duration(x["unapproved_seconds"]),
            f"{x['authoring_model']} ({x['authoring_model_source']})"
            if x["authoring_model"]
            else "unknown",
        ]
        before = x["capabilities"] if x["on_main"] else before


def _known(value: object) -> object:
    return "unknown" if value is None else value


def _details(workflow: Json) -> Iterator[_Markup]:
    answers = ((_tag("dt", x["question"]), _tag("dd", x["answer"])) for x in workflow["answers"])
    yield _tag("dl", *(part for pair in answers for part in pair))
    yield _tag("h3", "Timeline")
    heads = (
        "Date",
        "Commit",
        "Author",
        "Change",
        "Capabilities",
        "Approval",
        "Unapproved for",
        "Model",
    )
    yield _table(heads, _timeline(workflow["revisions"]))
    phases: dict[str, list[list[object]]] = {}
    for x in workflow["steps"]:
        rows = phases.setdefault(x["phase"] or "", [])
        place = "a worktree" if x["isolation"] == "worktree" else "the main work tree"
        phase = "" if rows else x["phase"] or ""
        rows.append(
            [
                phase,
                x["label"] or "no label",
                _capabilities(x["capabilities"]),
                place,
                calls(x["max_calls"]),
            ]
        )
    evaluations = [
        [
            x["signed_at"][:10],
            x["revision"][:12],
            f"{x['recall']:.0%}",
            x["caught"],
            x["missed"],
            x["false_findings"],
            x["signer"],
        ]
        for x in workflow["evaluations"]
    ]
    receipts = [
        [
            x["run_id"],
            (x["revision"] or "none")[:12],
            *(_known(x[key]) for key in ("host_version", "decision", "tokens")),
            x["signer"],
        ]
        for x in workflow["receipts"]
    ]
    for title, columns, rows in (
        (
            "Steps",
            "Phase,Step,Capabilities,Runs in,Calls",
            [x for each in phases.values() for x in each],
        ),
        ("Evaluations", "Date,Revision,Recall,Caught,Missed,False,Signer", evaluations),
        ("Runs, as self-reported", "Run,Revision,Binary,Decision,Tokens,Signer", receipts),
    ):
        yield from (_tag("h3", title), _table(columns.split(","), rows)) if rows else ()
    if workflow["tokens_per_accepted"] is not None:
        yield _tag("p", f"{workflow['tokens_per_accepted']:,.0f} tokens for each accepted result.")


def _remarks(result: Json) -> Iterator[str]:
    if result["error"]:
        yield f"could not be audited: {result['error']}"
        return
    if result["incomplete"]:
        yield "its history is shallow, so this audit is incomplete"
    if result["workflows"] and not result["has_policy"]:
        yield "has workflows and no policy"
    for x in result["policy_changes"]:
        if is_unsigned(x):
            yield (
                f"{x['author']} changed the policy unsigned in {x['commit'][:8]}, {x['date'][:10]}"
            )


def page(results: list[Json]) -> str:
    try:
        return _page(results)
    except (KeyError, TypeError, ValueError) as error:
        advice = "Merge only what `wfgov audit` wrote, and unchanged."
        raise WfgovError(f"a result is not a whole audit: {error}", advice) from None


def _page(results: list[Json]) -> str:
    found = [(x["repository"], workflow) for x in results for workflow in x["workflows"]]
    found = [pair for pair in found if pair[1]["revisions"]]
    rows, sections = [], []
    for number, (repository, workflow) in enumerate(found):
        revisions = workflow["revisions"]
        latest = next(
            (x for x in revisions[::-1] if x["digest"] == workflow["latest"]), revisions[-1]
        )
        link = _tag("a", workflow["name"], href=f"#w{number}")
        # A signature alone may fall short of the quorum, so only the state says "approved".
        now = "deleted" if workflow["deleted"] else workflow["state"]
        state = _badge(now, _TONES.get(now.partition(" by ")[0], "quiet"))
        rows.append(
            [
                link,
                workflow["host"],
                repository,
                _capabilities(latest["capabilities"]),
                state,
                len(revisions),
            ]
        )
        title = _tag("h2", workflow["name"], _tag("small", f"{repository} · {workflow['path']}"))
        sections.append(_tag("section", title, *_details(workflow), id=f"w{number}"))
    remarks = (_tag("li", f"{x['repository']}: {text}") for x in results for text in _remarks(x))
    repositories = f"{len(results)} {'repository' if len(results) == 1 else 'repositories'}"
    heads = "Workflow", "Host", "Repository", "Capabilities", "Now", "Revisions"
    body = _tag(
        "main",
        _tag(
            "h1",
            "Workflow audit",
            _tag("small", f"{counted(len(found), 'workflow')} in {repositories}"),
        ),
        _tag("ul", *remarks, class_="remarks"),
        _Markup(
            '<input id="filter" type="search" aria-label="Filter" placeholder="Filter, '
            'such as: execute not approved">'
        ),
        _table(heads, rows, id="overview"),
        *sections,
    )
    style, script = (
        files(__package__).joinpath(x).read_text("utf-8") for x in ("page.css", "page.js")
    )
    allowed = "; ".join(
        f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        for kind, text in (("style", style), ("script", script))
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f"""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; {allowed}">"""
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Workflow audit</title><style>{style}</style></head>"
        f"<body>{body}<script>{script}</script></body></html>\n"
    )
