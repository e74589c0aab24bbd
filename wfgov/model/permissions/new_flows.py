"""The flows that an edit leads into steps which can change files or run commands."""

from collections.abc import Iterator, Mapping, Sequence

from wfgov.model.permissions import ABILITIES, CHANGING, EVERY_STEP, Grant, gravest
from wfgov.model.permissions.change import Change
from wfgov.model.permissions.wording import some_of, step_name, where


def new_flows(grants: Sequence[Grant], was: Mapping[str, Sequence[Grant]]) -> Iterator[Change]:
    """`was` gives the old steps that each step is paired with. Old and new ids never meet."""
    for grant in (x for x in grants if x.capabilities & CHANGING):
        before = was.get(grant.id, ())
        taken = {name for old in before for name in old.takes_from}
        # An approval records no flows, so any of them may have been there.
        if EVERY_STEP in taken:
            continue
        names = ["the arguments"] * (grant.takes_args and not any(x.takes_args for x in before))
        names += dict.fromkeys(
            "its own earlier calls" if source is grant else step_name(source)
            for source in grants
            if source.id in grant.takes_from
            and taken.isdisjoint(old.id for old in was.get(source.id, ()))
        )
        if names:
            ability = ABILITIES[gravest(grant.capabilities & CHANGING)[0]]
            yield Change(
                "unchanged",
                "flow-added",
                f"{step_name(grant)} now takes text from {some_of(names)}",
                grant.spot,
                detail=f"it can {ability}, {where(grant)}",
                grant=grant,
            )
