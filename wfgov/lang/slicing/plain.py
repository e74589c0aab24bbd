"""Tells code that only counts from code that may hold calls back in a way that a bound misses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Set
from enum import Enum

from wfgov.lang import ir
from wfgov.lang.slicing.graph import Graph, Piece

_OPERATORS = frozenset("await tail postfix input .. ..= ... ! < <=".split())
_FUNCTIONS = frozenset("map forEach for_each push len min entries keys values Promise.all".split())
_CUTTING = frozenset({"slice", "extract"})


class _Part(Enum):
    LOOP = "a loop with a test"
    COUNTER = "a variable that is stepped"
    SIZE = "the length of a list"
    END = "a length at which a loop stops"
    RANGE = "a range of numbers"
    OTHER = "code of any other kind"


def only_counts(
    graph: Graph, kept: list[Piece], harmless: Container[str], limits: Set[str]
) -> bool:
    """Whether a slice just goes through lists and numbers, so that its bound can be reached.

    `harmless` names the functions of the host and of the script. `limits` names the keys by
    which a schema keeps an answer small.
    """
    pieces = graph.closure(kept, lambda x: [x.parent] if x.parent else ())
    if any(isinstance(x.node, ir.MapOf) and not limits.isdisjoint(x.node.fields) for x in pieces):
        return False
    parts = Counter(part for x in pieces if x.node for part in _parts(x.node, harmless))
    if any(x.label == "hole" for x in pieces) or not _start_at_constants(pieces):
        return False
    # A count that rests on the turn of another loop is full only in some turns.
    if (parts[_Part.LOOP] or parts[_Part.RANGE]) and any(map(_binds_a_turn, pieces)):
        return False
    # One loop's counter or one list's length could cut another short.
    return (
        not parts[_Part.OTHER]
        and parts[_Part.COUNTER] <= parts[_Part.LOOP] <= 1
        and parts[_Part.SIZE] <= parts[_Part.END]
    )


def _is_fixed(node: ir.Node) -> bool:
    return isinstance(node, ir.Const) or (isinstance(node, ir.Name) and node.var.constant)


def _start_at_constants(pieces: set[Piece]) -> bool:
    """Whether each counter starts at a constant."""
    nodes = [x.node for x in pieces]
    fixed = {x.var for x in nodes if isinstance(x, ir.Let) and _is_fixed(x.value)}
    stepped = (x.target for x in nodes if isinstance(x, ir.Assign))
    return all(x.var in fixed for x in stepped if isinstance(x, ir.Name))


def _binds_a_turn(piece: Piece) -> bool:
    """Whether it names the item or the index of a loop, or a parameter of a callback."""
    if not (piece.label.endswith(":Var") and (binder := piece.parent)):
        return False
    if isinstance(binder.node, ir.Lambda):
        return not (binder.parent and isinstance(binder.parent.node, ir.Let))
    return isinstance(binder.node, ir.ForEach)


def _parts(node: ir.Node, harmless: Container[str]) -> Iterator[_Part]:
    match node:
        case ir.If(arms=arms) if not all(_is_new_answer(test) for test, _ in arms):
            yield _Part.OTHER
        case ir.Loop(test=ir.Op(args=(ir.Name(), ir.Access() as end))) if _is_size(end):
            yield from (_Part.LOOP, _Part.END)
        case ir.Loop():
            yield _Part.LOOP
        case ir.Assign(target=ir.Name(), op="+" | "++", value=ir.Const()):
            yield _Part.COUNTER
        case ir.Assign() | ir.Logical() | ir.Try() | ir.Choice():
            yield _Part.OTHER
        case ir.Op(op=".." | "..=", args=(start, _)):
            yield _Part.RANGE if _is_fixed(start) else _Part.OTHER
        case ir.Op(op=op) if op not in _OPERATORS:
            yield _Part.OTHER
        case ir.Call(name="len"):
            yield _Part.SIZE
        case ir.Call(name=name, args=args) if name not in harmless:
            yield from _of_built_in(name, args[1:])
        case ir.Access():
            yield from [_Part.SIZE] if _is_size(node) else ()
            for name, args in _named_calls(node):
                yield from () if name in harmless else _of_built_in(name, args)


def _is_size(node: ir.Access) -> bool:
    match node.links:
        case [*_, ir.Member(key=ir.Const(value="length" | "len")) | ir.Method(name="len")]:
            return True
    return False


def _is_new_answer(test: ir.Node) -> bool:
    """Whether a test is an agent's fresh answer, which can go either way each time."""
    match test:
        case ir.Op(op="await" | "!", args=(inner,)):
            return _is_new_answer(inner)
        case ir.Access(root=ir.Free(name="agent"), links=[ir.Apply()]):
            return True
    return False


def _named_calls(node: ir.Access) -> Iterator[tuple[str, list[ir.Node]]]:
    """Each call in a chain, but for those of a variable. A key that is computed has no name."""
    name = node.root.name if isinstance(node.root, ir.Free) else None
    for link in node.links:
        if isinstance(link, ir.Member):
            key = str(link.key.value) if isinstance(link.key, ir.Const) else ""
            name = f"{name}.{key}" if name == "Promise" else key
            continue
        name = link.name if isinstance(link, ir.Method) else name
        if name is not None:
            yield name, link.args
        name = None


def _of_built_in(name: str, args: list[ir.Node]) -> Iterator[_Part]:
    if not (name in _FUNCTIONS or (name in _CUTTING and all(map(_is_fixed, args)))):
        yield _Part.OTHER
