"""Loops: followed turn by turn while that is certain and cheap, then summarised.

A summary finds values that cover every turn, and measures what one turn adds to each count,
number and length. A variable that only moves one way between finite bounds limits the turns,
and those limit everything else.

Only a summary's last pass counts. Its first is a guess, in which inner loops get one pass each,
so that nesting does not double the work at each level.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import NamedTuple

from wfgov.lang.conditions import fork_on, if_ordered, ordering
from wfgov.lang.containers import of_length, within
from wfgov.lang.ir import BREAK, CONTINUE, END, REPORT, RETURN
from wfgov.lang.lattice import Widening, join, widened
from wfgov.lang.machine import Machine, Survivors
from wfgov.lang.state import (
    UNCHANGED,
    Address,
    Draft,
    Exit,
    Fork,
    Mode,
    Place,
    Span,
    State,
    differing,
    held,
    merge,
)
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    INF,
    NULL,
    NUMBER,
    Cell,
    Value,
    integer,
    kinds,
    lengths,
    numbers,
    times,
)

Test = Callable[[], Fork]
Body = Callable[[], Value]


class _Count(NamedTuple):
    """The variables of a counted loop, which the script cannot reach."""

    index_: Address = None
    gathered: Address = None


def run_loop(m: Machine, test: Test | None, body: Body, own: _Count | None = None) -> Value:
    """The value is that of a `break`, or null."""
    start = len(m.exits)
    going = _tested(m, test, m.state)
    follow_until = m.budget.left - m.unroll_steps
    while going is not None:
        # A loop with no test is certain only until it may first be left.
        doubtful = any(
            exit_.value is _EXHAUSTED if test else exit_.kind in (BREAK, RETURN, END)
            for exit_ in m.exits[max(start, len(m.exits) - 1) if test else start :]
        )
        if doubtful or m.budget.left < follow_until or m.budget.hurried:
            _Summary(m, test, body, going, own or _Count()).run()
            break
        going = _turn(m, test, body, going)
    ends = m.take_exits(start, BREAK)
    return m.meet([(NULL if value is _EXHAUSTED else value, state) for value, state in ends])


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
    result = run_loop(m, test, turn, _Count(index.address, gathered and gathered.address))
    m.release([index.address])
    return result


def measure(value: Value) -> Span | None:
    """Bounds on a value that is surely a number, or on the length of one that is an array."""
    found = kinds(value)
    if found == ARRAY:
        return lengths(value)
    return numbers(value) if found and not found & ~NUMBER else None


def _clamped(value: Value, lo: float, hi: float) -> Value:
    clamped = (of_length if kinds(value) == ARRAY else within)(value, lo, hi)
    return value if clamped is BOTTOM else clamped


class _Counter(NamedTuple):
    address: Address
    first: Span
    step: float
    """The least that a turn which moves it does so by; negative if it counts down."""
    idle: State | None
    """What a turn that leaves it alone can add, if there is such a turn."""

    def turns_before(self, state: State) -> float:
        """A bound on the whole turns that moved it before this state's own turn began."""
        now = measure(held(state.env, self.address))
        if now is None:
            return INF
        moved = state.growth.get(self.address, UNCHANGED)
        if self.step > 0:
            distance = now[1] - moved[0] - self.first[0]
        else:
            distance = self.first[1] - now[0] + moved[1]
        return max(0, distance // abs(self.step)) if distance < INF else INF

    def turns_up_to(self, state: State) -> float:
        """The same, with this state's own turn."""
        if self.idle is None:
            return self.turns_before(state) + 1
        return self.turns_before(state._replace(growth={}))


class _Summary:
    def __init__(
        self, m: Machine, test: Test | None, body: Body, entry: State, own: _Count
    ) -> None:
        self.m, self.test, self.body, self.entry, self.own = m, test, body, entry, own
        self.start = len(m.exits)
        self.mode = m.mode._replace(summarising=True)
        self.head = dict(entry.env)
        self.counters: list[_Counter] = []
        self.written: Iterable[Address] = ()
        self.survivors: Survivors = {}
        if (index := own.index_) is not None:
            self.head[index] = integer(numbers(entry.env[index])[0], m.limits[index])

    def run(self) -> None:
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

    def _pass(self, mode: Mode) -> State | None:
        del self.m.exits[self.start :]
        return self.m.under(mode, self._turn)

    def _turn(self) -> State | None:
        with self.m.generation(self.survivors) as age:
            back = _turn(self.m, self.test, self.body, State(dict(self.head), {}, {}))
            if back is None or self.mode.draft or self.m.stale:
                return None
            aged = age(back)
            self.written = back.growth.keys() & aged.growth.keys()
            return aged

    def _settle(self) -> State | None:
        """Widen the values at the head of a turn until a turn stays within them."""
        m = self.m
        # A loop that gathers seldom changes anything else, so its first pass tends to stand.
        guess = self.own.gathered is None or m.guessing
        for round_ in count():
            draft = Draft()
            back = self._pass(self.mode._replace(draft=draft) if guess else self.mode)
            if m.guessing:
                m.omit()
                return back
            only_gathers = all(
                x in self.own or not (x in self.head or isinstance(x, Cell)) for x in self.written
            )
            changed = widen_env(m, self.head, back.env, round_) if back else []
            if draft.complete and (not changed or (only_gathers and self._gather(changed, back))):
                return back
            guess = False
        raise AssertionError

    def _gather(self, changed: list[Address], back: State | None) -> bool:
        """No turn can see what earlier ones gathered, so the exits only have to hold it."""
        if back is None or not all(address in back.growth for address in changed):
            return False
        for state in (back, *(e.state for e in self.m.exits[self.start :] if e.kind is not REPORT)):
            for address in changed:
                state.env[address] = join(held(state.env, address), self.head[address])
        return True

    def _find_counters(self, back: State) -> list[_Counter]:
        counters, idlers = [], []
        for address, (least, most) in back.growth.items():
            if address == self.own.gathered:
                continue
            first = measure(held(self.entry.env, address))
            now = measure(held(back.env, address))
            if first is None or now is None or measure(held(self.head, address)) is None:
                continue
            if least >= 1 or most <= -1:
                counters.append(_Counter(address, first, least if least >= 1 else most, None))
            elif least >= 0 and most > 0 and now[1] < INF and address not in self.m.shrunk:
                idlers.append(_Counter(address, first, 1, None))
        if idlers and self.mode.frozen is None:
            exits = self.m.exits[self.start :]
            for counter in idlers[:2]:
                idle = self._pass(self.mode._replace(frozen=counter.address))
                left = (e.state for e in self.m.exits[self.start :] if e.kind is not REPORT)
                idle = merge((idle, *(State({}, {}, state.growth) for state in left)))
                # An amount that may be zero or a fraction slips past the freeze.
                if idle is None or idle.growth.get(counter.address, UNCHANGED) == UNCHANGED:
                    counters.append(counter._replace(idle=idle))
            self.m.exits[self.start :] = exits
        return counters

    def _turns(self, state: State) -> list[tuple[float, State | None]]:
        """For each counter: how often it moved before this state, and what other turns add."""
        return [(counter.turns_before(state), counter.idle) for counter in self.counters]

    def _narrow(self, back: State) -> dict[Address, Span]:
        """Take back what widening overshot, and return the new bounds."""
        turns = [(counter.turns_up_to(back), counter.idle) for counter in self.counters]
        narrowed = {}
        for address in back.growth:
            if address == self.own.index_:
                continue
            value = held(self.head, address)
            wide = measure(value)
            first = measure(held(self.entry.env, address))
            later = measure(held(back.env, address))
            if wide is None or first is None or later is None:
                continue
            moved = _moved(address, back, turns)
            lo = max(min(first[0], later[0]), first[0] + moved[0])
            hi = min(max(first[1], later[1]), first[1] + moved[1])
            if lo > wide[0] or hi < wide[1]:
                self.head[address], narrowed[address] = _clamped(value, lo, hi), (lo, hi)
        return narrowed

    def _narrow_exits(self, narrowed: dict[Address, Span], back: State | None) -> None:
        """Cheaper than another pass, and as good where the loop itself reports nothing."""
        for kind, _, state in self.m.exits[self.start :] if narrowed else ():
            if kind is REPORT:
                continue
            turns = [(counter.turns_up_to(state), counter.idle) for counter in self.counters]
            any_turn = merge(end and State({}, {}, end.growth) for end in (back, state)) or state
            for address, (lo, hi) in narrowed.items():
                value, first = held(state.env, address), measure(held(self.entry.env, address))
                if first and measure(value):
                    own, moved = (
                        state.growth.get(address, UNCHANGED),
                        _moved(address, any_turn, turns),
                    )
                    lo = max(lo + own[0], first[0] + moved[0])
                    hi = min(hi + own[1], first[1] + moved[1])
                    state.env[address] = _clamped(value, lo, hi)

    def _rebased(self, exit_: Exit, back: State | None) -> State:
        """An exit's counts are for one turn; add those from before the loop and earlier turns."""
        state, entry = exit_.state, self.entry
        if self.m.guessing:
            return State(state.env, entry.calls, entry.growth | state.growth)
        back = back or State({}, {}, {})
        turns = self._turns(state)
        self.m.budget.spend(2 + len(back.calls) + len(back.growth))
        report = exit_.kind is REPORT
        calls = {} if report else dict(entry.calls)
        for key in state.calls if report else back.calls | state.calls:
            earlier = entry.calls.get(key, 0) + _added(key, back, turns)
            calls[key] = earlier + state.calls.get(key, 0)
        growth = dict(entry.growth)
        if self.m.mode.summarising:
            moved = back.growth | state.growth
            for address in (x for x in moved if x in entry.env or isinstance(x, Cell)):
                spans = [
                    entry.growth.get(address, UNCHANGED),
                    _moved(address, back, turns),
                    state.growth.get(address, UNCHANGED),
                ]
                growth[address] = sum(s[0] for s in spans), sum(s[1] for s in spans)
        return State(state.env, calls, growth)


def _total(
    per_turn: Callable[[State], float], back: State, turns: list[tuple[float, State | None]]
) -> float:
    """A bound on the sum of a per-turn amount that is not negative."""
    most = min((n for n, idle in turns if idle is None), default=INF)
    bounds = [times(n, per_turn(back)) + times(most, per_turn(idle)) for n, idle in turns if idle]
    return min([times(most, per_turn(back)), *bounds])


def _added(key: Hashable, back: State, turns: list[tuple[float, State | None]]) -> float:
    return _total(lambda state: state.calls.get(key, 0), back, turns)


def _moved(address: Address, back: State, turns: list[tuple[float, State | None]]) -> Span:
    def span(state: State) -> Span:
        return state.growth.get(address, UNCHANGED)

    least, most = span(back)
    return (
        -_total(lambda state: max(0, -span(state)[0]), back, turns) if least < 0 else 0,
        _total(lambda state: max(0, span(state)[1]), back, turns) if most > 0 else 0,
    )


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
