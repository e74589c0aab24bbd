"""Tells code that only counts from code that may hold calls back in a way that a bound misses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator
from enum import Enum

from wfgov.lang import ir
from wfgov.lang.slicing.graph import Graph, Piece

_OPERATORS = frozenset("await tail postfix input .. ..= ... ! < <=".split())
_FUNCTIONS = frozenset("map forEach for_each len min entries keys values Promise.all".split())
_CUTTING = frozenset({"slice", "extract"})


class _Part(Enum):
    CONDITION = "a condition"
    LOOP = "a loop with a test"
    COUNTER = "a variable that is stepped"
    GROWTH = "an item that is added to a list"
    OTHER = "code of any other kind"


def only_counts(graph: Graph, kept: list[Piece], harmless: Container[str]) -> bool:
    """Whether a slice just goes through lists and numbers, so that its bound can be reached.

    `harmless` names the functions of the host and of the script.
    """
    pieces = graph.closure(kept, lambda x: [x.parent] if x.parent else ())
    parts = Counter(part for x in pieces if x.node for part in _parts(x.node, harmless))
    # Two conditions may contradict each other, and one may ask what the script did before.
    return not (
        parts[_Part.OTHER]
        or not parts[_Part.COUNTER] <= parts[_Part.LOOP] <= 1
        or parts[_Part.CONDITION] > (0 if parts[_Part.GROWTH] else 1)
    )


def _parts(node: ir.Node, harmless: Container[str]) -> Iterator[_Part]:
    match node:
        case ir.If(arms=arms):
            yield from (_Part.CONDITION for _ in arms)
        case ir.Loop():
            yield _Part.LOOP
        case ir.Assign(target=ir.Name(), op="+" | "++", value=ir.Const()):
            yield _Part.COUNTER
        case ir.Assign() | ir.Logical() | ir.Try() | ir.Choice():
            yield _Part.OTHER
        case ir.Op(op=op) if op not in _OPERATORS:
            yield _Part.OTHER
        case ir.Call(name=name, args=args) if name not in harmless:
            yield from _of_built_in(name, args[1:])
        case ir.Access():
            for name, args in _named_calls(node):
                yield from () if name in harmless else _of_built_in(name, args)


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
    is_fixed_cut = name in _CUTTING and all(isinstance(x, ir.Const | ir.Name) for x in args)
    if name == "push":
        yield _Part.GROWTH
    elif not (is_fixed_cut or name in _FUNCTIONS):
        yield _Part.OTHER
