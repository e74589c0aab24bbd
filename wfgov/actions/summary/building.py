"""Puts together the summary of a change to workflows and to the set-up."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from wfgov.actions.summary.mentions import newly_named
from wfgov.actions.summary.points import setup_points, workflow_points
from wfgov.actions.summary.records import Prompts, Source, Summary
from wfgov.actions.summary.sources import each_edit_once, file_source, script_lines, source
from wfgov.model.permissions import Grant
from wfgov.model.permissions.change import Change
from wfgov.model.permissions.wording import VERDICTS, listed, may_be_any, step_name
from wfgov.model.quoting import masked_line
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.rules.setup import SetupSides
from wfgov.support.grouping import grouped
from wfgov.tree import Tree
from wfgov.workflows.changes import Difference
from wfgov.workflows.revision import Revision

_REPEATED = "[as above]"
_ALIKE = 0.5
_WORTH_SPARING = 40
"""A sentence that is shorter than this is given again."""


def summarise(
    differences: Sequence[Difference], setup: SetupSides | None, before: Tree | None, after: Tree
) -> Summary:
    """`before` holds the old revisions' files, and `after` those of the new ones."""
    changed = [found for found in differences if found.changes]
    own = {x.path: _own_source(x, before, after) for x in changed if x.new}
    own |= {x.path: x for x in _renamed(changed)}
    sources = {path: found for path, found in own.items() if found}
    quoted = set()
    for found in changed:
        others = dict(_other_files(found))
        for path in sorted(others.keys() - own.keys() - sources.keys()):
            sources[path] = file_source(path, before, after, is_new=others[path])
        if all(sources[x].lines for x in (found.path, *others) if x in sources):
            quoted.add(found.path)
    for script in setup_sources(setup.gains if setup else [], before, after):
        sources.setdefault(script.path, script)
    every = [(found, change) for found in changed for change in found.changes]
    gains = [*workflow_points((x for x in every if x[1].effect == "expanded"), quoted)]
    rest = [*workflow_points((x for x in every if _is_of_the_rest(*x)), quoted)]
    if setup:
        gains += setup_points(setup.gains, setup.new)
        rest += setup_points([x for x in setup.changes if not x.is_gain], setup.new)
    steps = [
        (x.old.permissions.grants if x.old else (), x.new.permissions.grants)
        for x in changed
        if x.new
    ]
    fresh = [x.new for x in changed if x.new and not x.old]
    return Summary(
        gains=tuple(gains),
        flows=tuple(workflow_points((x for x in every if x[1].kind == "flow-added"), quoted)),
        mentions=newly_named(steps),
        sources=tuple(each_edit_once(sources.values())),
        prompts=tuple(
            _prompts(x for x in fresh if not (x.path in sources and sources[x.path].lines))
        ),
        rest=tuple(rest),
        outcomes=tuple((found.name, _outcome(found)) for found in changed),
    )


def setup_sources(
    gains: Sequence[SetupChange], before: Tree | None, after: Tree
) -> Iterator[Source]:
    """The diffs of the scripts that the set-up runs."""
    for gain in gains:
        if gain.new and gain.new.kind == "file":
            yield file_source(gain.new.path, before, after, is_new=gain.old is None)


def _outcome(found: Difference) -> str:
    if found.new:
        return VERDICTS[found.verdict] if found.old else "new"
    return "removed" if found.changes[0].kind == "workflow-removed" else "not loadable"


def _is_of_the_rest(found: Difference, change: Change) -> bool:
    """Not a gain or a flow, and not what the outcome or a source diff says already."""
    if found.new is None:
        return change.kind == "unloadable"
    said_elsewhere = "workflow-added", "source", "flow-added"
    return change.effect != "expanded" and change.kind not in said_elsewhere


def _own_source(found: Difference, before: Tree | None, after: Tree) -> Source | None:
    """A workflow's own diff. A new one has its prompts instead, if they are all known."""
    old, new = found.old, found.new
    assert new
    was = old.path if old and old.path != new.path else ""
    if old and old.files[0].sha256 == new.files[0].sha256:
        return Source(new.path, "not edited", was=was) if was else None
    grants = new.permissions.grants
    is_known = new.permissions.complete and not any(may_be_any(x.instructions) for x in grants)
    if old is None and grants and is_known:
        return None
    if not new.is_outside and any(tree and tree.obstacle(new.path) for tree in (before, after)):
        return file_source(new.path, before, after)
    edit = source(new.path, old.content if old else b"", new.content, is_workflow=True)
    return edit._replace(was=was)


def _renamed(changed: Sequence[Difference]) -> Iterator[Source]:
    """For a new workflow that has most of a removed one's lines, the diff between the two."""
    gone = [(x.old, set(x.old.content.splitlines())) for x in changed if x.old and not x.new]
    for new in (x.new for x in changed if x.new and not x.old and gone):
        lines = set(new.content.splitlines())
        shares = [len(lines & had) / (len(lines | had) or 1) for _, had in gone]
        if max(shares) > _ALIKE:
            old, _ = gone[shares.index(max(shares))]
            found = source(new.path, old.content, new.content, is_workflow=True)
            gist = "not edited" if old.content == new.content else found.gist
            yield found._replace(gist=gist, was=old.path)


def _other_files(found: Difference) -> Iterator[tuple[str, bool]]:
    """A revision's further files that changed, and whether each is new to it."""
    had = dict(found.old.files) if found.old else {}
    for path, digest in found.new.files[1:] if found.new else ():
        if had.get(path) != digest:
            yield path, path not in had


def _prompts(revisions: Iterable[Revision]) -> Iterator[Prompts]:
    seen: set[str] = set()
    for revision in revisions:
        told = [x for x in revision.permissions.grants if not may_be_any(x.instructions)]
        steps = tuple(
            (", ".join(dict.fromkeys(map(_caption, grants))), tuple(_once(text, seen)))
            for text, grants in grouped(told, lambda x: x.instructions).items()
        )
        if steps:
            texts = dict.fromkeys(line for x in told for line in x.instructions.split("\n"))
            script = script_lines(revision.path, revision.content, "\n".join(texts))
            yield Prompts(revision.name, steps, script)


def _caption(grant: Grant) -> str:
    chosen = (("type", grant.agent_types), ("model", grant.models))
    facts = [f"{noun} {listed(names, 'or')}" for noun, x in chosen if (names := [*filter(None, x)])]
    return step_name(grant) + (f" ({', '.join(facts)})" if facts else "")


def _once(prompt: str, seen: set[str]) -> Iterator[str]:
    """A prompt's lines, with a mark for each stretch that an earlier prompt has too."""
    is_repeating = False
    for line in filter(str.strip, prompt.split("\n")):
        kept = []
        for sentence in re.split(r"(?<=[.!?]) +", masked_line(line).strip(" \r")):
            if sentence in seen and (is_repeating or len(sentence) >= _WORTH_SPARING):
                kept += [] if is_repeating else [_REPEATED]
                is_repeating = True
            else:
                kept.append(sentence)
                is_repeating = False
            seen.add(sentence)
        if kept:
            yield " ".join(kept)
