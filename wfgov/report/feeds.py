"""What feeds each step, in the words by which `show` lists the steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from wfgov.model.permissions import EVERY_STEP
from wfgov.model.permissions.wording import listed, shortened
from wfgov.model.results.analysis import Grant
from wfgov.support.grouping import grouped

_NAME_WIDTH = 32
_MANY = 3
"""So many steps are named together, if they are a whole phase or all that stand above."""


def place(grant: Grant) -> str:
    via = f" from {grant.called_from}" if grant.called_from else ""
    file = f"{grant.path.rpartition('/')[2]}:" if grant.path else "line "
    return f"{file}{grant.line}{via}"


def names(grants: Sequence[Grant]) -> dict[str, str]:
    """By id, each step's caption, with its place if another step has the same."""
    captions = [shortened(x.caption, _NAME_WIDTH) for x in grants]
    uses = Counter(captions)
    return {
        grant.id: caption if uses[caption] == 1 else f"{caption} ({place(grant)})"
        for grant, caption in zip(grants, captions, strict=True)
    }


def feeds(grants: Sequence[Grant]) -> Iterator[str]:
    """For each step, all that may be part of its prompt. Empty if nothing."""
    called = {key: f'"{name}"' for key, name in names(grants).items()}
    groups = {
        f'phase "{shortened(phase, _NAME_WIDTH)}"': {x.id for x in members}
        for phase, members in grouped(grants, lambda x: x.phase).items()
        if phase
    }
    everyone, above = set(called), set[str]()
    for grant in grants:
        left = set(called if EVERY_STEP in grant.takes_from else grant.takes_from)
        words = ["the arguments"] * grant.takes_args
        for name, ids in {"every step": everyone, "every step above": above, **groups}.items():
            if len(ids) >= _MANY and ids <= left:
                words.append(name)
                left -= ids
        if left:
            words += dict.fromkeys(called[x] for x in called if x in left and x != grant.id)
        words += ["its own answers"] * (grant.id in left)
        yield f"fed by {listed(words)}" if words else ""
        above.add(grant.id)
