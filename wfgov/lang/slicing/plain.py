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
    # One loop's counter or one list's length could cut another short.
    return (
        not parts[_Part.OTHER]
        and parts[_Part.COUNTER] <= parts[_Part.LOOP] <= 1
        and parts[_Part.SIZE] <= parts[_Part.END]
    )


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
    """Such a condition can go either way, each time."""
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
    fixed = (isinstance(x, ir.Const) or (isinstance(x, ir.Name) and x.var.constant) for x in args)
    if not (name in _FUNCTIONS or (name in _CUTTING and all(fixed))):
        yield _Part.OTHER
