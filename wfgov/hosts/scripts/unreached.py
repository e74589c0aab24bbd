"""A backstop for the interpreter: a launch that it never reached still gets a grant.

The interpreter leaves out code that it believes cannot run, and it may be wrong. Only the syntax
is trusted to show that.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

from wfgov.hosts.scripts.events import ALL_CALLS, Called, Launched, Options
from wfgov.hosts.scripts.facts import WIDEST
from wfgov.lang.interpreter import Outcome
from wfgov.lang.mentions import Mention, Visited
from wfgov.lang.values import INF


def visited(outcome: Outcome) -> Visited:
    # A key starts with the position of the call, where a job's own is that of its map.
    launches = (event.key[0] for event in outcome.events if isinstance(event, Launched))
    children = (event.pos for event in outcome.events if isinstance(event, Called))
    return Visited(outcome.reached, frozenset((*launches, *children)))


def widest(mention: Mention) -> Options:
    why = (
        f"wfgov did not reach this use of `{mention.name}` as it followed the script, "
        "but cannot rule out that it runs; if it never does, remove it"
    )
    return Options(WIDEST, why)


def with_grants(
    outcome: Outcome,
    mentions: Iterable[Mention],
    read: Callable[[Mention], list[Options | Called] | None],
) -> Outcome:
    """The outcome, with events and counts added for the calls that were not reached.

    `read` gives what one call starts, or None if the syntax does not show even how much.
    """
    events, peaks = [*outcome.events], {**outcome.peaks}
    for mention in mentions:
        started = read(mention)
        count = 1 if mention.once and started is not None else INF
        for number, one in enumerate([widest(mention)] if started is None else started):
            keys: list[Hashable] = [one]
            if isinstance(one, Options):
                key = (mention.pos, -1, number)
                keys = [ALL_CALLS, key, (key, one.launch)]
                events.append(Launched(key, mention.pos, one, None, None, ()))
            else:
                events.append(one)
            for counted in keys:
                peaks[counted] = peaks.get(counted, 0) + count
    return outcome._replace(events=events, peaks=peaks)
