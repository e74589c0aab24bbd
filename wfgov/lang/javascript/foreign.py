"""Objects that the interpreter does not follow one by one, and the general path.

*Data* is what `args` or an answer holds: an `Unknown` of JSON's kinds. Whatever of its own the
script puts into any data is noted by key, and may be read back from all data.

An object *escapes* when code that is not followed may hold it. The script is then analysed again,
and the object is an `Unknown` of the kind OTHER from its birth. All escaped objects share one
pool: each may hold anything in it, and each function in it may be called at any time, any number
of times, with any of it.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from functools import lru_cache, partial

from wfgov.lang import ir
from wfgov.lang.containers import repeated
from wfgov.lang.interpreter import Outside
from wfgov.lang.javascript.heap import Heap, Shared, rewritten
from wfgov.lang.javascript.standard import INTRINSICS, NAMED, NOT_FUNCTIONS, Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.loops import run_counted
from wfgov.lang.origins import carrying, origins_of, relabelled
from wfgov.lang.state import Span, State
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    FUNC,
    HOLDS_FUNC,
    INF,
    JSON,
    MAP,
    NAN,
    OTHER,
    TRUE,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Origins,
    Shape,
    Unknown,
    Value,
    atoms,
    kinds,
    only,
    opaque,
    union,
)

PLAIN = JSON | NAN
"""The kinds of data."""
CALLABLE = FUNC | OTHER
UNSEEN = "code that wfgov does not follow"


class Note(Enum):
    """What holds for the whole run, once it is known. The first five go with a key."""

    IN_DATA = auto()  # The script's own objects and functions that were put into data.
    IN_FUNCTIONS = auto()  # The same, for the properties of functions.
    IN_ARRAYS = auto()  # What arrays, sets and maps hold under a key that is no index.
    IN_LIBRARY = auto()  # What was put into a prototype, or into another built-in object.
    WRITTEN = auto()  # Data was written to.
    FROZEN = auto()  # It goes with the site of an object.
    POOL = auto()  # The functions that escaped, and _POOLED once anything has.
    ACCESSORS = auto()  # The getters and setters of escaped objects.
    POOL_HAS_DATA = auto()
    EXPOSED = auto()  # All data may have been changed by code that is not followed.
    GENERAL = auto()  # The general path was taken.
    WRAPPERS = auto()  # What passes for a primitive of data may be an object that wraps it.
    THROWN = auto()  # What a task threw.

    __hash__ = object.__hash__  # An enum's own hash is slow.


class Holder(Enum):
    """The origins that the engine itself adds. The pool and the other notes are holders too."""

    MATCHED = auto()  # What patterns were run on. `RegExp.$1` gives it back.
    KEYS = auto()  # The keys that were put into functions and the library.
    INHERITED = auto()  # What the prototypes may add to the text of an error or an array.
    SCRIPT = auto()  # Data with no other origin. A write to data is found by its origins.


FROM_POOL: Origins = frozenset({Note.POOL})
FROM_SCRIPT: Origins = frozenset({Holder.SCRIPT})
ESCAPED = Unknown(OTHER, UNSEEN, origins=FROM_POOL)
_POOLED = Unknown(PLAIN | OTHER, UNSEEN, origins=FROM_POOL)
_HOOKED = Unknown(ARRAY | MAP | OTHER, UNSEEN, origins=FROM_POOL)
_OPAQUE = opaque(UNSEEN)


class Bucket(Enum):
    """Keys that notes do not tell apart."""

    ITEM = auto()  # A number, or any other constant that is no identifier.
    UNKNOWN = auto()  # A key that could not be worked out, and so may be any.
    ALL = auto()  # Collects every other bucket.

    __hash__ = object.__hash__


Key = str | Bucket


@lru_cache
def data(why: str, origins: Origins) -> Unknown:
    """Unknown plain data.

    There is one object for each reason, since joining a value with itself is quickest.
    """
    return Unknown(PLAIN, why, origins=origins or FROM_SCRIPT)


def derived(result: Value, origins: Origins) -> Value:
    """What a built-in has computed from operands of these origins."""
    is_object = any(type(x) is Unknown and x.kinds & OTHER for x in atoms(result))
    # Such an object is changed only on the general path.
    return carrying(result, origins | FROM_POOL if is_object else origins)


def is_opaque(atom: Atom) -> bool:
    """Whether it may be anything at all, the script's own functions included."""
    return type(atom) is Unknown and bool(atom.kinds & (FUNC | HOLDS_FUNC))


def is_intrinsic(atom: Atom) -> bool:
    return type(atom) is Func and atom.target in INTRINSICS


def is_callable(atom: Atom) -> bool:
    if type(atom) is Func:
        return atom.target not in NOT_FUNCTIONS
    return bool(kinds(atom) & CALLABLE)


def references(value: Value) -> Value:
    """The part of a value that data cannot hold by itself."""
    return union(
        [
            ESCAPED if type(x) is Unknown and not is_opaque(x) else x
            for x in atoms(value)
            if type(x) is Cell or kinds(x) & (CALLABLE | HOLDS_FUNC)
        ]
    )


def _held(atom: Atom) -> tuple[Value, ...]:
    if type(atom) is Map:
        return (*atom.fields.values(), atom.rest)
    if type(atom) is Array:
        return (*atom.head, atom.tail)
    return atom.bound if type(atom) is Func else ()


class Foreign(Heap):
    global_object: Cell

    def __init__(self, program: ir.Program, outside: Outside, steps: int, shared: Shared) -> None:
        super().__init__(program, outside, steps, shared)
        self._is_over = False
        """The script has been followed, and what runs now may really run at any time."""
        self._recalled: set[Hashable] = set()
        self._by_key: dict[tuple[Note, Key], Value] = {}

    @abstractmethod
    def apply(
        self, callee: Value, this: Value, args: Array, pos: int, awaited: bool = False
    ) -> Value: ...

    def recall(self, note: Hashable) -> Value:
        self._recalled.add(note)
        return self.shared.notes.get(note, BOTTOM)

    def noted(self, note: Note) -> bool:
        return self.recall(note) is not BOTTOM

    def note(self, note: Hashable, value: Value = TRUE) -> None:
        old = self.shared.notes.get(note, BOTTOM)
        new = join(old, self.holdings.handed(note, rewritten(value, self.spill)))
        if new is not old:
            self.shared.notes[note] = new
            self._by_key.clear()
            if note in self._recalled:
                self.invalidate()

    def recall_under(self, note: Note, key: Key) -> Value:
        """What was noted under any key that may be this one."""
        found = self._by_key.get((note, key))
        if found is None:
            keys = (Bucket.ALL,) if key is Bucket.UNKNOWN else (key, Bucket.UNKNOWN)
            found = self._by_key[note, key] = join_all([self.recall((note, x)) for x in keys])
        return found

    def note_under(self, note: Note, key: Key, value: Value = TRUE) -> None:
        self.note((note, key), value)
        self.note((note, Bucket.ALL), value)

    def anything(self, why: str, pos: int) -> Value:
        """The top of the analysis: the widest grant covers whatever else the script then does."""
        self.outside.anything(self, why, pos)
        return _OPAQUE

    def general(self, operands: Value, why: str, pos: int) -> Value:
        """An operation that may call, change, keep and give whatever it can reach."""
        self.escape(operands, pos, why)
        self.note(Note.POOL, _POOLED)
        self.note(Note.GENERAL)
        self.holdings.write(FROM_POOL, FROM_POOL)
        self.holdings.add(Holder.MATCHED, FROM_POOL)
        self.may_throw(self.pool())
        return self.pool()

    def pool(self) -> Value:
        """Whatever an escaped object may hold."""
        return join(_POOLED, self.recall(Note.POOL))

    def is_open(self, atom: Atom) -> bool:
        """Whether it may be an object that code which is not followed has had."""
        if type(atom) is Func:
            pooled = atoms(self.recall(Note.POOL)) if self.noted(Note.GENERAL) else ()
            return any(type(x) is Func and x.target == atom.target for x in pooled)
        if type(atom) is not Unknown:
            return False
        return bool(atom.kinds & OTHER or (atom.kinds & (ARRAY | MAP) and self.noted(Note.EXPOSED)))

    def reachable(self, value: Value) -> Iterator[Atom]:
        """Each object and function that a value leads to by its properties, itself included."""
        waiting = [value]
        seen: dict[int, Atom] = {}
        while waiting:
            for atom in atoms(waiting.pop()):
                if id(atom) in seen or not isinstance(atom, Cell | Func | Unknown | Map | Array):
                    continue
                seen[id(atom)] = atom
                self.budget.spend(1)
                if not isinstance(atom, Map | Array):
                    yield atom
                waiting += (self.load(atom),) if type(atom) is Cell else _held(atom)

    def escape(self, value: Value, pos: int, why: str = "") -> None:
        """Put all that a value leads to into the pool."""
        self.holdings.add(Note.POOL, origins_of(value))
        for atom in self.reachable(value):
            if self._leads_anywhere(atom):
                self.anything(why or f"the engine's own objects may reach {UNSEEN}", pos)
                return
            if type(atom) is Func and atom.target != Native.GETTER:
                self.note(Note.POOL, join(_POOLED, atom))
            elif type(atom) is Unknown:
                self.note(Note.POOL, _POOLED if atom.kinds & OTHER else BOTTOM)
                self.note(Note.POOL_HAS_DATA, TRUE if atom.kinds & (ARRAY | MAP) else BOTTOM)
            elif type(atom) is Cell and atom.kind is not Shape.VARIABLE:
                self.note(Note.POOL, _POOLED)
                if atom.site not in self.shared.escaped:
                    self.shared.escaped.add(atom.site)
                    self.invalidate()

    def _leads_anywhere(self, atom: Atom) -> bool:
        """Code that has one of these can change the library that the models rest on."""
        if type(atom) is Func:
            return atom.target in INTRINSICS or atom.target in NAMED
        return is_opaque(atom) or (type(atom) is Cell and atom.site == self.global_object.site)

    def expose(self) -> None:
        self.note(Note.POOL, _POOLED)
        self.note(Note.EXPOSED)

    def make(self, kind: Shape, pos: int, content: Value) -> Cell | Unknown:
        """A new object, unless those of its site are known to escape."""
        if self.shared.escaped and (kind, pos, self.frame.context) in self.shared.escaped:
            self.escape(content, abs(pos))
            return ESCAPED
        return self.allocate(kind, pos, content)

    def run_pool(self) -> None:
        """Call what escaped. All that it can touch is volatile, so any one moment will do."""
        done: dict[int, Atom] = {}
        self._is_over = True
        while True:
            self.attempt(State({}, {}, {}), self._complete_pool)
            waiting = [
                (x, note)
                for note in (Note.POOL, Note.ACCESSORS)
                for x in atoms(self.recall(note))
                if type(x) is Func and is_callable(x) and id(x) not in done
            ]
            if not waiting:
                return
            for function, note in waiting:
                done[id(function)] = function
                self.attempt(State({}, {}, {}), partial(self._run_escaped, function, note))

    def moment(self) -> Span:
        return (-INF, INF) if self._is_over else super().moment()

    def _complete_pool(self) -> Value:
        """Add what escaped objects may lead to through the notes."""
        leads: list[Hashable] = [(Note.IN_ARRAYS, Bucket.ALL)] if self.noted(Note.POOL) else []
        if self.noted(Note.GENERAL):
            leads += Note.THROWN, (Note.IN_LIBRARY, Bucket.ALL)
            if kinds(self.recall(Note.POOL)) & FUNC:
                leads.append((Note.IN_FUNCTIONS, Bucket.ALL))
            if self.noted(Note.POOL_HAS_DATA):
                self.expose()
                leads.append((Note.IN_DATA, Bucket.ALL))
        self.escape(join_all(map(self.recall, leads)), 0)
        return UNDEFINED

    def _run_escaped(self, function: Func, note: Note) -> Value:
        if self.global_object.site not in self.shared.volatile:
            # The script has read its globals without allowing for this function.
            self.spill(self.global_object)
            self.invalidate()
        pos = function.target.pos if isinstance(function.target, ir.Function) else 0

        def call() -> Value:
            # A hook is called on its object. Other code may call a function on nothing at all.
            is_hook = note is Note.ACCESSORS or not self.noted(Note.GENERAL)
            this = join(_HOOKED, only(self.pool(), FUNC)) if is_hook else self.pool()
            return self.apply(function, this, repeated(self.pool(), INF), pos)

        def turn(_: Value) -> Value:
            value, end, error, failed = self.catching(call)
            # What a hook throws can only reach a `catch`, which takes from anywhere.
            thrown = error if self.noted(Note.GENERAL) else relabelled(error, lambda _: FROM_POOL)
            self.escape(self.meet([(value, end), (thrown, failed)]), pos)
            self.note(Note.THROWN, references(error))
            return UNDEFINED

        return run_counted(self, (0, INF), turn)
