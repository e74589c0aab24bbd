"""Calls of a script's own functions: each is followed in its calling context."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import count
from typing import cast

from wfgov.lang.ir import REPORT, RETURN, THROW, Function, Var
from wfgov.lang.lattice import Widening, join, join_all, widened
from wfgov.lang.loops import widen_env
from wfgov.lang.machine import Machine
from wfgov.lang.memo import identity
from wfgov.lang.state import ANY_CHANGE, Address, DeadEnd, Footprint, Frame, Many, Place, State
from wfgov.lang.values import BOTTOM, INF, Func, Value, times
from wfgov.support.budget import TooComplexError

_MAX_DEPTH = 80
_MAX_FOLLOWED = 48
"""How many calls of one recursion are followed before it is summarised."""


class _Recursion:
    """What covers every activation of a recursive function."""

    def __init__(self, args: list[Value], this: Place) -> None:
        self.args = args
        self.this = this
        self.result: Value = BOTTOM
        self.thrown: Value = BOTTOM
        self.shared: dict[Address, Value] = {}
        self.footprint = Footprint()
        self.round = 0
        self.changed = False

    def cover(self, old: Value, new: Value) -> Value:
        value = widened(old, new, Widening(self.round))
        self.changed |= value is not old
        return value

    def share(self, m: Machine) -> None:
        """Widen the variables that outlive a call to cover what they hold at any time."""
        lasting = {key: value for key, value in m.env.items() if not isinstance(key, int)}
        self.changed |= bool(widen_env(m, self.shared, lasting, self.round))
        m.env.update(self.shared)


class Calls:
    def __init__(self, m: Machine) -> None:
        self.m = m
        self._stack: list[Function] = []
        self._followed: dict[Function, int] = {}
        self._latest: dict[Function, tuple[int, list[Value]]] = {}
        self._recursions: dict[Hashable, _Recursion] = {}

    def invoke(
        self,
        func: Func,
        args: list[Value],
        pos: int,
        this: Place | None = None,
        outer: dict[str, Address] | None = None,
    ) -> Value:
        """Call a function with as many arguments as it has parameters."""
        function = cast(Function, func.target)
        if len(self._stack) > _MAX_DEPTH:
            raise TooComplexError("its functions call each other too deeply")
        self.m.effects += bool(func.captured or outer or function in self._stack)
        if function not in self._stack:
            self._followed[function] = 0
            return self._enter(func, args, pos, this, outer)
        self._followed[function] += 1
        recursion = self._recursions.get(func[:2])
        few = self._followed[function] < _MAX_FOLLOWED and len(self._stack) < _MAX_DEPTH // 2
        is_worth_it = few and not self.m.budget.hurried and not self._is_going_round(function, args)
        if recursion is None and is_worth_it:
            return self._enter(func, args, pos, this, outer)
        if outer:
            raise TooComplexError("a recursive function runs in its caller's scope")
        if recursion is None:
            with self.m.generation(None):
                return self._summarise(func, args, pos, this)
        recursion.args = [recursion.cover(*pair) for pair in zip(recursion.args, args, strict=True)]
        self._lend(this, recursion)
        self.m.retrace(recursion.footprint)
        return self._come_back(this, recursion)

    def _is_going_round(self, function: Function, args: list[Value]) -> bool:
        """Whether the latest call had the same arguments, and nothing was launched since.

        Following such a recursion further would most likely only repeat that call.
        """
        reports, earlier = self._latest[function]
        return reports == self.m.reports and [*map(identity, earlier)] == [*map(identity, args)]

    def _enter(
        self,
        func: Func,
        args: list[Value],
        pos: int,
        this: Place | None,
        outer: dict[str, Address] | None,
    ) -> Value:
        m, function = self.m, cast(Function, func.target)
        m.budget.spend(4)
        caller = m.frame
        context = caller.context
        # A recursion comes back to the context in which it began.
        context = context[: context.index(pos) + 1] if pos in context else (*context, pos)
        frame = m.frame = Frame(function, context, this, outer)
        for name, address in func.captured:
            if isinstance(name, Var):
                frame.slots[name] = address
            else:
                frame.outer = {**frame.outer, str(name): address}
        for param, value in zip(function.params, args, strict=True):
            m.declare(param, value)
        start = len(m.exits)
        self._stack.append(function)
        self._latest[function] = m.reports, args
        end = m.attempt(m.state, lambda: m.run(function.body))
        self._stack.pop()
        m.frame = caller
        result = m.meet([*m.take_exits(start, RETURN), end])
        m.release(frame.slots.values())
        return result

    def _lend(self, this: Place | None, recursion: _Recursion) -> None:
        m = self.m
        if this is not None:
            address = recursion.this.address
            m.env[address] = join(m.env.get(address, BOTTOM), m.read(this))
        recursion.share(m)

    def _come_back(self, this: Place | None, recursion: _Recursion) -> Value:
        m = self.m
        m.env.update(recursion.shared)
        m.growth = m.growth | dict.fromkeys(recursion.shared, ANY_CHANGE)
        m.shrunk.update(recursion.shared)
        m.raised.update(recursion.shared)
        if this is not None:
            m.write(this, m.read(recursion.this))
        m.may_throw(join(m.engine_error, recursion.thrown))
        if recursion.result is BOTTOM:
            raise DeadEnd
        return recursion.result

    def _summarise(self, func: Func, args: list[Value], pos: int, this: Place | None) -> Value:
        m = self.m
        recursion = self._recursions[func[:2]] = _Recursion(args, Place(Many(func.target)))
        m.env.setdefault(recursion.this.address, BOTTOM)
        self._lend(this, recursion)
        entry, start = m.state, len(m.exits)
        # An activation may throw to one above it that catches.
        mode = m.mode._replace(summarising=True, trying=True)
        m.footprints.append(recursion.footprint)
        for round_ in count():
            recursion.round, recursion.changed = round_, False
            del m.exits[start:]
            learnt = len(m.lessons), len(recursion.footprint)
            value, end = m.attempt(
                State(entry.env | recursion.shared, {}, {}),
                lambda: m.under(
                    mode, lambda: self._enter(func, recursion.args, pos, recursion.this, None)
                ),
            )
            recursion.result = recursion.cover(recursion.result, value)
            throws = m.take_exits(start, THROW)
            recursion.thrown = recursion.cover(recursion.thrown, join_all(x for x, _ in throws))
            for _, state in (*throws, (value, end)):
                if state is not None:
                    m.resume(state)
                    recursion.share(m)
            if not recursion.changed and learnt == (len(m.lessons), len(recursion.footprint)):
                break
        m.footprints.pop()
        del self._recursions[func[:2]]
        m.resume(entry)
        self._repeat_reports(start)
        return self._come_back(this, recursion)

    def _repeat_reports(self, start: int) -> None:
        """Make the counts of the reports since `start` unbounded.

        Nothing bounds how often a summarised recursion does what it does.
        """
        m = self.m
        made = m.exits[start:]
        del m.exits[start:]
        for exit_ in made:
            if exit_.kind is REPORT:
                m.report(exit_.value, {key: times(INF, n) for key, n in exit_.state.calls.items()})
            else:
                m.exits.append(exit_)
