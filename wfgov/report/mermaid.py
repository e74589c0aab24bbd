"""A workflow as a Mermaid flowchart of its phases, steps, powers and flows."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import pairwise

from wfgov.model.permissions import EVERY_STEP, EVERYDAY, ordered, total
from wfgov.model.permissions.wording import beyond, counted, listed, shortened
from wfgov.model.results.analysis import Grant, Permissions
from wfgov.report.feeds import names
from wfgov.report.graph import Edge, ranks, reduced
from wfgov.report.terminal import clean
from wfgov.support.grouping import grouped

Box = Sequence[Grant]
"""One step, or several that are drawn as one."""

_MAX_BOXES = 60
_MAX_TANGLE = 15
"""So many more arrows than boxes can still be followed by eye."""
_MAX_CHARACTERS = 20_000
"""Mermaid itself refuses more than 500 edges or 50,000 characters, but nobody could read those."""
_ARGUMENTS = 0
"""The node of the workflow's arguments. The boxes follow."""
_STYLES = {
    "runs": "fill:#ffd8d3,stroke:#cf222e,color:#000",
    "acts": "fill:#fff1b8,stroke:#9a6700,color:#000",
    "reads": "fill:#ddf4ff,stroke:#0969da,color:#000",
    "changed": "stroke:#a347ff,stroke-width:5px",
    "plain": "fill:none,stroke:#888",
    "note": "fill:none,stroke:none",
}
"""A fill comes with its text's colour, so that it can be read in a dark theme too."""
_SYNTAX = re.compile(r"[^\w ,…×∞-]|_|^[ -]|(?<=direction) ")
"""Mermaid takes "direction TB" for a statement even within quotes."""
_LATE_SYNTAX = re.compile("#36;|#58;(?=fa-)|#176;|#182;")
"""Read after the codes are: formulas ($$x$$), icons (fa:fa-car) and Mermaid's own marks (°, ¶)."""
_WRAPPING = '%%{init: {"flowchart": {"wrappingWidth": 400}}}%%'


def picture(
    name: str, permissions: Permissions, changed: Collection[str] = (), setup_adds: str = ""
) -> list[str]:
    """The lines of the most detailed picture that is small enough. `changed` holds ids."""
    feeding = grouped(((y, x.id) for x in permissions.grants for y in x.takes_from), lambda x: x[0])

    def flows(grant: Grant) -> Hashable:
        return grant.takes_args, grant.takes_from, tuple(x for _, x in feeding.get(grant.id, ()))

    keys: tuple[Callable[[Grant], Hashable], ...] = (
        lambda x: x.id,
        lambda x: x.id if x.id in changed else (x.phase, _style([x]), flows(x)),
        lambda x: x.id if x.id in changed else (x.phase, _style([x])),
        lambda x: (x.phase, _style([x]), x.id in changed),
        lambda x: (_style([x]), x.id in changed),
    )
    for key in keys:
        boxes = list(grouped(permissions.grants, key).values())
        if len(boxes) <= _MAX_BOXES:
            chart = _Chart(permissions, boxes, changed)
            lines = [*chart.lines(name, setup_adds)]
            is_clear = len(chart.arrows) <= len(boxes) + _MAX_TANGLE
            if is_clear and len("\n".join(lines)) <= _MAX_CHARACTERS:
                break
    return lines


def _text(text: str) -> str:
    """Spells all that could be syntax, Markdown or HTML as Mermaid's character codes."""
    spelt = _SYNTAX.sub(lambda x: f"#{ord(x[0])};", clean(text))
    return _LATE_SYNTAX.sub(r"<span>\g<0></span>", spelt)


def _held(box: Box) -> set[str]:
    return {name for grant in box for name in grant.capabilities}


def _style(box: Box) -> str:
    held = _held(box)
    if held & {"execute", "host-process"}:
        return "runs"
    return "reads" if held <= EVERYDAY else "acts"


def _phase(box: Box) -> str | None:
    return box[0].phase if len({x.phase for x in box}) == 1 else None


class _Chart:
    def __init__(
        self, permissions: Permissions, boxes: Sequence[Box], changed: Collection[str]
    ) -> None:
        grants = permissions.grants
        self.permissions, self.changed = permissions, changed
        self.boxes = dict(enumerate(boxes, _ARGUMENTS + 1))
        self.phases = grouped(self.boxes, lambda x: _phase(self.boxes[x]))
        self.names = names(grants)
        self.common = EVERYDAY.intersection(*(x.capabilities for x in grants))
        nodes_of = {grant.id: [node] for node, box in self.boxes.items() for grant in box}
        nodes_of[EVERY_STEP] = [*self.boxes]
        self.sources = {
            node: {y for grant in box for x in grant.takes_from for y in nodes_of[x]}
            for node, box in self.boxes.items()
        }
        self.flows = set(self._flows())
        self.arrows = reduced(self.flows, len(boxes) + 1)

    def _takes_all(self, node: int) -> bool:
        """Its box says so, since arrows from everywhere would hide the others."""
        return len(self.sources[node]) == len(self.boxes) > 2

    def _flows(self) -> Iterator[Edge]:
        for node, box in self.boxes.items():
            if any(x.takes_args for x in box):
                yield _ARGUMENTS, node
            if not self._takes_all(node):
                yield from ((source, node) for source in self.sources[node] - {node})

    def _order(self) -> Iterator[Edge]:
        """Unseen links that put a phase after the one before it, where no arrow does."""
        led = {end for start, end in self.arrows if _ARGUMENTS < start < end}
        for before, after in pairwise(self.phases.values()):
            if before[-1] < after[0] and after[0] not in led:
                yield before[-1], after[0]

    def _steps(self) -> Iterator[str]:
        order = [*self._order()]
        rank = ranks([*self.arrows, *order], len(self.boxes) + 1)
        # A page has no room to the side, so the longer way runs down it.
        direction = "LR" if max(Counter(rank).values()) > max(rank) + 2 else "TB"
        yield f"direction {direction}"
        if any(start == _ARGUMENTS for start, _ in self.arrows):
            yield f'n{_ARGUMENTS}(["arguments"]):::plain'
        for index, (phase, nodes) in enumerate(self.phases.items()):
            title = _text(shortened(phase or "", 24))
            if title and nodes[1:]:
                yield from (f'subgraph p{index}["{title}"]', f"direction {direction}")
                yield from (*map(self._box, nodes), "end", f"class p{index} plain")
            else:
                # An arrow into a lone box would strike out its frame's title.
                yield from (self._box(node, title) for node in nodes)
        yield from (f"n{start}-->n{end}" for start, end in self.arrows)
        yield from (f"n{start}~~~n{end}" for start, end in order)

    def lines(self, name: str, setup_adds: str) -> Iterator[str]:
        yield from (_WRAPPING, "flowchart TB")
        notes = "<br>".join(f"{_text(x)}." for x in self._notes(setup_adds))
        yield f'key["<b>{_text(shortened(name, 64))}</b><br>{notes}"]:::note'
        if self.boxes:
            # Within a frame of their own, no arrow crosses the notes.
            yield from ('subgraph steps[" "]', *self._steps(), "end", "steps~~~key")
            yield f"style steps {_STYLES['note']}"
        if marked := [f"n{node}" for node, box in self.boxes.items() if self._is_changed(box)]:
            yield f"class {','.join(marked)} changed"
        yield from (f"classDef {style} {look}" for style, look in _STYLES.items())

    def _is_changed(self, box: Box) -> bool:
        return any(x.id in self.changed for x in box)

    def _box(self, node: int, phase: str = "") -> str:
        first, *others = box = self.boxes[node]
        title = self.names[first.id]
        if others:
            title = f"{shortened(first.caption, 32)} and {len(others)} more"
        lines = [f"<i>{phase}</i>"] * bool(phase)
        lines += [f"<b>{_text(title)}</b>", *map(_text, self._facts(node))]
        return f'n{node}["{"<br>".join(lines)}"]:::{_style(box)}'

    def _facts(self, node: int) -> Iterator[str]:
        box = self.boxes[node]
        powers = beyond(_held(box), self.common, ", ")
        yield from textwrap.wrap(powers, 28, break_on_hyphens=False)
        bound = total(x.max_calls for x in box)
        facts = {
            "×∞" if bound is None else f"×{bound}": bound != 1,
            "in a worktree": all(x.isolation == "worktree" for x in box),
            "not exact": not all(x.exact for x in box),
        }
        if any(facts.values()):
            yield ", ".join(fact for fact, holds in facts.items() if holds)
        if self._takes_all(node):
            yield "fed by every step"
        elif node in self.sources[node]:
            yield "fed by their own answers" if box[1:] else "fed by its own answers"
        if self._is_changed(box):
            yield "CHANGED"

    def _notes(self, setup_adds: str) -> Iterator[str]:
        for kind, (first, *others) in grouped(self.permissions.actions, lambda x: x.kind).items():
            more = f" and {len(others)} more" if others and first.target else ""
            yield f"The workflow itself {kind} {shortened(first.target, 40)}".strip() + more
        if not self.boxes:
            yield "It starts no agent"
            return
        if self.common:
            yield f"Every step also has {listed(ordered(self.common))}"
        if setup_adds:
            yield f"The set-up adds {shortened(setup_adds, 300)}"
        if len(self.boxes) < len(self.permissions.grants):
            yield "A box of several steps has the powers of all"
        if self.arrows:
            yield "Arrows carry text into prompts"
        if hidden := len(self.flows) - len(self.arrows):
            yield f"{counted(hidden, 'arrow')} left out, where a path implies the flow"
        yield "Files can carry text too"
