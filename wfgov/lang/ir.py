"""The IR that every language is lowered to. Every node is an expression; `pos` is an offset."""

from __future__ import annotations

from enum import Enum
from typing import Final, NamedTuple, TypeAlias

from wfgov.lang.values import Value


class Var:
    """One declaration. The lowering sets the flags as it learns how the variable is used."""

    __slots__ = ("constant", "hides", "name", "shared")

    def __init__(self, name: str, constant: bool = False) -> None:
        self.name = name
        self.constant = constant
        self.shared = False  # Reached from another function, so it outlives its block.
        self.hides: Var | None = None  # The engine may read that variable in place of this one.


class Function:
    __slots__ = (
        "body",
        "captures",
        "is_async",
        "is_generator",
        "is_strict",
        "name",
        "params",
        "pos",
        "variadic",
    )

    def __init__(
        self, name: str, params: list[Var], body: Node, captures: list[Var], pos: int
    ) -> None:
        self.name = name
        self.params = params
        self.body = body
        self.captures = captures
        self.pos = pos
        self.is_async = False
        self.is_generator = False
        self.is_strict = False  # It gets `this` just as it is given.
        self.variadic = False  # Its last parameter takes the remaining arguments.


class Const(NamedTuple):
    value: Value
    pos: int


class Name(NamedTuple):
    var: Var
    pos: int


class Free(NamedTuple):
    """A name that no enclosing scope declares."""

    name: str
    pos: int


class This(NamedTuple):
    pos: int


class Let(NamedTuple):
    var: Var
    value: Node
    pos: int


class Assign(NamedTuple):
    target: Node
    op: str | None
    value: Node
    pos: int


class Block(NamedTuple):
    """Statements in a scope of their own. Its value is that of its last statement."""

    body: list[Node]
    declared: list[Var]
    pos: int


class If(NamedTuple):
    """A flat chain of (test, body), so that a long `switch` costs no depth."""

    arms: list[tuple[Node, Node]]
    otherwise: Node | None
    pos: int


class Loop(NamedTuple):
    test: Node | None
    body: Node
    pos: int


class ForEach(NamedTuple):
    var: Var
    counter: Var | None
    source: Node
    body: Node
    pos: int


class Try(NamedTuple):
    body: Node
    var: Var | None
    handler: Node
    pos: int


class Leave(Enum):
    """How a path leaves the normal flow."""

    BREAK = "break"
    CONTINUE = "continue"
    RETURN = "return"
    THROW = "throw"
    END = "end"  # The whole run is over.
    REPORT = "report"  # The path goes on, but the outside has done something here.

    __hash__ = object.__hash__  # An enum's own hash is slow.


# Looking a member up on its class is slow in Python 3.11.
BREAK: Final = Leave.BREAK
CONTINUE: Final = Leave.CONTINUE
RETURN: Final = Leave.RETURN
THROW: Final = Leave.THROW
END: Final = Leave.END
REPORT: Final = Leave.REPORT


class Labelled(NamedTuple):
    """A `break` or a `continue` that names its statement."""

    leave: Leave
    label: str


JumpKind: TypeAlias = Leave | Labelled


class Jump(NamedTuple):
    kind: JumpKind
    value: Node | None
    pos: int


class Landing(NamedTuple):
    """A body, after which jumps of these kinds out of it go on."""

    body: Node
    kinds: tuple[JumpKind, ...]
    pos: int


class Lambda(NamedTuple):
    function: Function
    pos: int


class Logical(NamedTuple):
    op: str  # "&&", "||" or "??"
    left: Node
    right: Node
    pos: int


class Op(NamedTuple):
    op: str
    args: tuple[Node, ...]
    pos: int


class ListOf(NamedTuple):
    items: list[Node]
    pos: int


class MapOf(NamedTuple):
    fields: dict[str, Node]
    pos: int


class Template(NamedTuple):
    parts: list[Node]
    pos: int


class Member(NamedTuple):
    key: Node
    dotted: bool
    optional: bool


class Method(NamedTuple):
    name: str
    args: list[Node]
    optional: bool
    pos: int


class Apply(NamedTuple):
    """Calls the value so far, with the value before it as `this`."""

    args: list[Node]
    optional: bool
    pos: int


Link: TypeAlias = Member | Method | Apply


class Access(NamedTuple):
    """A chain such as `a.b[i].f(x)`. An optional link that meets null skips the rest."""

    root: Node
    links: list[Link]
    pos: int


class Call(NamedTuple):
    """A call by name. `scope` holds the caller's variables when the callee may see them."""

    name: str
    args: list[Node]
    scope: dict[str, Var] | None
    pos: int


class Choice(NamedTuple):
    """Any one of the options: the lowering cannot tell which the engine takes."""

    options: tuple[Node, ...]
    pos: int


Node: TypeAlias = (
    Const
    | Name
    | Free
    | This
    | Let
    | Assign
    | Block
    | If
    | Loop
    | ForEach
    | Try
    | Jump
    | Landing
    | Lambda
    | Logical
    | Op
    | ListOf
    | MapOf
    | Template
    | Access
    | Call
    | Choice
)


class Program(NamedTuple):
    body: list[Node]
    functions: dict[tuple[str, int], list[tuple[str | None, Function]]]
    """By name and arity: each definition, with the type of `this` that it is limited to."""
    strings: list[Const]
    """Every string literal, so that a value can be traced to where it was written."""
    maps: dict[int, MapOf]
    """Every map literal, by position."""
    getters: frozenset[str] = frozenset()
    """The keys under which a class has a getter that is followed."""
