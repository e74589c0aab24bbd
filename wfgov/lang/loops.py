"""Loops: followed turn by turn while that is certain and cheap, then summarised.

A summary finds values that cover every turn, and measures what one turn adds to each count,
number and length. A variable that only moves one way between finite bounds limits the turns,
and those limit everything else.

Only a summary's last pass counts. Its first is a guess, in which inner loops get one pass each,
so that nesting does not double the work at each level.

A loop that the summary cannot bound is followed after all, for as long as it nears an end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import NamedTuple

from wfgov.lang.conditions import fork_on, if_ordered, ordering
from wfgov.lang.counters import (
    LEAST_STEP,
    Counter,
    Turns,
    clamp,
    is_float,
    measure,
    most_turns,
    owner,
    shifted,
    total_calls,
    total_move,
    value_at,
    ways_in,
)
from wfgov.lang.ir import BREAK, CONTINUE, END, REPORT, RETURN
from wfgov.lang.lattice import Widening, join, widened
from wfgov.lang.machine import Machine, Survivors
from wfgov.lang.progress import has_closed_in, has_shrunk, heads_for_a_limit
from wfgov.lang.state import (
    UNCHANGED,
    Address,
    Draft,
    Exit,
    Field,
    Fork,
    Gaps,
    Mode,
    Place,
    Span,
    State,
    differing,
    held,
    merge,
    moved,
)
from wfgov.lang.values import (
    BOTTOM,
    INF,
    MAP,
    NULL,
    Cell,
    Value,
    integer,
    kinds,
    numbers,
)

Test = Callable[[], Fork]
Body = Callable[[], Value]


class _Count(NamedTuple):
    """The variables of a counted loop, which the script cannot reach."""

    index_: Address = None
    gathered: Address = None


def run_loop(
    m: Machine, test: Test | None, body: Body, own: _Count | None = None, sure_turns: float = 0
) -> Value:
    """Run a loop, and give the value of a `break`, or null."""
    start = len(m.exits)
    going = _tested(m, test, m.state)
    left_at_start, turns = m.budget.left, 0
    while going is not None:
        # A loop with no test is certain only until it may first be left.
        doubtful = any(
            exit_.value is _EXHAUSTED if test else exit_.kind in (BREAK, RETURN, END)
            for exit_ in m.exits[max(start, len(m.exits) - 1) if test else start :]
        )
        spent = left_at_start - m.budget.left
        # Turns that are followed are wasted, if a summary must cover the later ones anyway.
        foreseen = spent * max(turns, sure_turns) // max(turns, 1)
        if doubtful or foreseen > m.unroll_steps or m.budget.hurried:
            before = len(m.exits)
            summary = _Summary(m, test, body, going, own or _Count())
            if not summary.run() and summary.may_end_soon():
                _follow_to_end(m, test, body, going, before)
            break
        going, turns = _turn(m, test, body, going), turns + 1
    ends = m.take_exits(start, BREAK)
    return m.meet([(NULL if value is _EXHAUSTED else value, state) for value, state in ends])


def _follow_to_end(m: Machine, test: Test | None, body: Body, state: State, start: int) -> None:
    """Replace the exits of a summary, made since `start`, if turn by turn the loop ends.

    That bounds a counter which is tested for equality, or a queue that is drained.
    """
    summary = m.exits[start:]
    del m.exits[start:]
    follow_until = m.budget.left - 8 * m.unroll_steps
    gaps: Gaps = {}
    going: State | None = state
    while going is not None:
        env, earlier, gaps = dict(going.env), gaps, {}
        going = m.under(_noting(m, m.mode, gaps), partial(_turn, m, test, body, going))
        spent = m.budget.left < follow_until or m.budget.hurried
        if going and (spent or not (has_closed_in(earlier, gaps) or has_shrunk(env, going.env))):
            m.exits[start:] = summary
            return


def _noting(m: Machine, mode: Mode, gaps: Gaps) -> Mode:
    """A mode that notes the comparisons of a loop, and of the functions that it calls itself."""
    return mode._replace(gaps=gaps, depth=len(m.frame.context) + 1)


_EXHAUSTED = BOTTOM
"""The value of the `break` that a failed test stands for."""


def _tested(m: Machine, test: Test | None, state: State | None) -> State | None:
    if test is None:
        return state
    fork: list[State | None] = [None, None]

    def decide() -> Value:
        fork[:] = test()
        return NULL

    m.attempt(state, decide)
    if fork[1] is not None:
        m.exits.append(Exit(BREAK, _EXHAUSTED, fork[1]))
    return fork[0]


def _turn(m: Machine, test: Test | None, body: Body, state: State) -> State | None:
    m.budget.spend(4)
    start = len(m.exits)
    ends = [m.attempt(state, body), *m.take_exits(start, CONTINUE)]
    return _tested(m, test, merge(end for _, end in ends))


def run_counted(
    m: Machine, length: Span, body: Callable[[Value], Value], gathered: Place | None = None
) -> Value:
    """Run a body once for each index below a length.

    `gathered` is an array that turns only add to, and that nothing reads before the loop ends.
    """
    index = m.temporary(0)
    limit = integer(*length)

    def test() -> Fork:
        value = m.env[index.address]
        going, done = fork_on(m, *ordering("<", value, limit))
        if going is not None and done is not None:
            going.env[index.address] = if_ordered(value, "<", limit, True)
        return going, done

    def turn() -> Value:
        value = m.env[index.address]
        lo, hi = numbers(value)
        m.write(index, integer(lo + 1, hi + 1), (1, 1))
        return body(value)

    m.limits[index.address] = length[1] - 1
    result = run_loop(
        m, test, turn, _Count(index.address, gathered and gathered.address), length[0] - 1
    )
    m.release([index.address])
    return result


class _Summary:
    def __init__(
        self, m: Machine, test: Test | None, body: Body, entry: State, own: _Count
    ) -> None:
        self.m, self.test, self.body, self.entry, self.own = m, test, body, entry, own
        self.start = len(m.exits)
        self.mode = m.mode._replace(summarising=True)
        self.head = dict(entry.env)
        self.counters: list[Counter] = []
        self.written: Iterable[Address] = ()
        self.passes: list[tuple[Gaps, State | None]] = []
        self.survivors: Survivors = {}
        if (index := own.index_) is not None:
            self.head[index] = integer(numbers(entry.env[index])[0], m.limits[index])

    def run(self) -> bool:
        """Leave the loop's exits behind. False if it was found to have no bound on its turns."""
        m = self.m
        back = self._settle()
        if back is not None and not m.guessing:
            self.counters = self._find_counters(back)
            narrowed = self._narrow(back)
            if narrowed.keys() - self.own and any(
                exit_.kind is REPORT for exit_ in m.exits[self.start :]
            ):
                back = self._pass(self.mode)
            self._narrow_exits(narrowed, back)
        m.exits[self.start :] = [
            Exit(e.kind, e.value, self._rebased(e, back)) for e in m.exits[self.start :]
        ]
        return back is None or m.guessing or most_turns(self._turns(back)) < INF

    def may_end_soon(self) -> bool:
        exits = self.m.exits[self.start :]
        only_runs_out = all(e.kind is REPORT or e.value is _EXHAUSTED for e in exits)
        if self.m.budget.hurried or (only_runs_out and self.own.index_ is not None):
            return False
        (first_gaps, first_back), (last_gaps, _) = self.passes[0], self.passes[-1]
        shrinks = first_back is not None and has_shrunk(self.entry.env, first_back.env)
        return shrinks or heads_for_a_limit(first_gaps, last_gaps)

    def _pass(self, mode: Mode) -> State | None:
        del self.m.exits[self.start :]
        gaps: Gaps = {}
        back = self.m.under(_noting(self.m, mode, gaps), self._turn)
        self.passes.append((gaps, back))
        return back

    def _turn(self) -> State | None:
        with self.m.generation(self.survivors) as age:
            back = _turn(self.m, self.test, self.body, State(dict(self.head), {}, {}))
            if back is None or self.mode.draft or self.m.stale:
                return None
            aged = age(back)
            self.written = back.growth.keys() & aged.growth.keys()
            fields = {
                x: span
                for x, span in back.growth.items()
                if type(x) is Field and x.owner in aged.growth
            }
            return aged._replace(growth=aged.growth | fields) if fields else aged

    def _settle(self) -> State | None:
        """Widen the values at the head of a turn until a turn stays within them."""
        m = self.m
        # A loop that gathers seldom changes anything else, so its first pass tends to stand.
        guess = self.own.gathered is None or m.guessing
        for round_ in count():
            draft, lessons = Draft(), len(m.lessons)
            back = self._pass(self.mode._replace(draft=draft) if guess else self.mode)
            if m.guessing:
                m.omit()
                return back
            only_gathers = all(
                x in self.own or not (x in self.head or isinstance(x, Cell)) for x in self.written
            )
            changed = widen_env(m, self.head, back.env, round_) if back else []
            stands = draft.complete and len(m.lessons) == lessons
            if stands and (not changed or (only_gathers and self._gather(changed, back))):
                return back
            guess = False
        raise AssertionError

    def _gather(self, changed: list[Address], back: State | None) -> bool:
        """Add what turns gather to the exits, if nothing else has changed. True if it did.

        No turn can see what earlier ones gathered, so the exits only have to hold it.
        """
        if back is None or not all(address in back.growth for address in changed):
            return False
        for state in (back, *(e.state for e in self.m.exits[self.start :] if e.kind is not REPORT)):
            for address in changed:
                state.env[address] = join(held(state.env, address), self.head[address])
        return True

    def _find_counters(self, back: State) -> list[Counter]:
        counters, idlers = [], []
        for address in back.growth:
            if address == self.own.gathered or kinds(value_at(back.env, address)) == MAP:
                continue
            first = measure(self.entry.env, address)
            now = measure(back.env, address)
            if first is None or now is None or measure(self.head, address) is None:
                continue
            least, most = moved(back, address)
            counter = Counter(address, first, 1, None, is_float(back.env, address))
            if least >= LEAST_STEP or most <= -LEAST_STEP:
                counters.append(counter._replace(step=least if least > 0 else most))
            elif least >= 0 and most > 0 and now[1] < INF and self._never(self.m.shrunk, address):
                idlers.append(counter)
            elif least < 0 and most <= 0 and now[0] > -INF and self._never(self.m.raised, address):
                idlers.append(counter._replace(step=-1))
        if idlers and self.mode.frozen is None:
            exits = self.m.exits[self.start :]
            for counter in idlers[:2]:
                idle = self._pass(self.mode._replace(frozen=counter.address))
                left = (e.state for e in self.m.exits[self.start :] if e.kind is not REPORT)
                idle = merge((idle, *(State({}, {}, state.growth) for state in left)))
                # An amount that may be zero or a fraction slips past the freeze.
                if idle is None or moved(idle, counter.address) == UNCHANGED:
                    counters.append(counter._replace(idle=idle))
            self.m.exits[self.start :] = exits
        return counters

    def _never(self, moves: set[Address], address: Address) -> bool:
        """Whether it is never moved in this way, nor replaced with the map that holds it."""
        return address not in moves and self.m.shrunk.isdisjoint({*ways_in(address)} - {address})

    def _turns(self, state: State) -> Turns:
        """For each counter: how often it moved before this state, and what other turns add."""
        return [(counter.turns_before(state), counter.idle) for counter in self.counters]

    def _narrow(self, back: State) -> dict[Address, Span]:
        """Take back what widening overshot, and return the new bounds."""
        turns = [(counter.turns_up_to(back), counter.idle) for counter in self.counters]
        narrowed = {}
        for address in back.growth:
            if address == self.own.index_:
                continue
            wide = measure(self.head, address)
            first = measure(self.entry.env, address)
            later = measure(back.env, address)
            if wide is None or first is None or later is None:
                continue
            reach = shifted(first, total_move(address, back, turns), is_float(back.env, address))
            lo = max(min(first[0], later[0]), reach[0])
            hi = min(max(first[1], later[1]), reach[1])
            if lo > wide[0] or hi < wide[1]:
                clamp(self.head, address, lo, hi)
                narrowed[address] = lo, hi
        return narrowed

    def _narrow_exits(self, narrowed: dict[Address, Span], back: State | None) -> None:
        """Apply narrowed bounds to the states of the exits.

        That is cheaper than another pass, and as good where the loop itself reports nothing.
        """
        for kind, _, state in self.m.exits[self.start :] if narrowed else ():
            if kind is REPORT:
                continue
            turns = [(counter.turns_up_to(state), counter.idle) for counter in self.counters]
            any_turn = merge(end and State({}, {}, end.growth) for end in (back, state)) or state
            for address, span in narrowed.items():
                first = measure(self.entry.env, address)
                if first and measure(state.env, address):
                    rounded = is_float(state.env, address)
                    in_turn = shifted(span, moved(state, address), rounded)
                    in_all = shifted(first, total_move(address, any_turn, turns), rounded)
                    lo, hi = max(in_turn[0], in_all[0]), min(in_turn[1], in_all[1])
                    clamp(state.env, address, lo, hi)

    def _rebased(self, exit_: Exit, back: State | None) -> State:
        """An exit's state, with the counts from before the loop and from earlier turns added.

        Its own counts are for one turn.
        """
        state, entry = exit_.state, self.entry
        if self.m.guessing:
            return State(state.env, entry.calls, entry.growth | state.growth)
        back = back or State({}, {}, {})
        turns = self._turns(state)
        self.m.budget.spend(2 + len(back.calls) + len(back.growth))
        report = exit_.kind is REPORT
        calls = {} if report else dict(entry.calls)
        for key in state.calls if report else back.calls | state.calls:
            earlier = entry.calls.get(key, 0) + total_calls(key, back, turns)
            calls[key] = earlier + state.calls.get(key, 0)
        growth = dict(entry.growth)
        if self.m.mode.summarising:
            for address in back.growth | state.growth:
                if owner(address) not in entry.env and not isinstance(owner(address), Cell):
                    continue
                spans = [
                    entry.growth.get(address, UNCHANGED),
                    total_move(address, back, turns),
                    state.growth.get(address, UNCHANGED),
                ]
                growth[address] = sum(s[0] for s in spans), sum(s[1] for s in spans)
        return State(state.env, calls, growth)


def widen_env(
    m: Machine, head: dict[Address, Value], env: dict[Address, Value], round_: int
) -> list[Address]:
    """Widen `head` to cover `env`. Returns where it had to."""
    m.budget.spend(1 + (len(env) >> 4))
    changed = []
    for address in differing(head, env):
        value = env[address]
        old = head.get(address, address.initial if isinstance(address, Cell) else None)
        if old is value or (old is None and isinstance(address, int)):
            continue
        widen = Widening(round_, m.limits.get(address, INF))
        new = value if old is None else widened(old, value, widen)
        if new is not old:
            head[address] = new
            changed.append(address)
    return changed
