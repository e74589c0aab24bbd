"""Places where Rhai's optimiser changes what a script means.

The engine rewrites a script before it runs it, and some rewrites are wrong. Each of those
below was seen to hand an agent other options than the source gives it. Whether one applies
depends on constant folding, so the lowering allows for both readings.
"""

from collections.abc import Iterator

from wfgov.lang import ir
from wfgov.lang.values import ANY, BOOL, FALSE, NULL, Unknown, kinds

_FOLDED_CALLS = frozenset({"Fn", "curry", "type_of", "is_shared"})
_MISREAD = Unknown(ANY, "code that Rhai's optimiser may rewrite wrongly")


def may_be_constant(node: ir.Node) -> bool:
    if isinstance(node, ir.Name):
        return node.var.constant or node.var.hides is not None
    if isinstance(node, ir.Op):
        return all(map(may_be_constant, node.args))
    if isinstance(node, ir.Call):
        return node.name in _FOLDED_CALLS and all(map(may_be_constant, node.args))
    if isinstance(node, ir.Access):
        return may_be_constant(node.root)
    return not isinstance(node, ir.Free | ir.This | ir.Assign | ir.Jump)


def _may_be_pure(node: ir.Node) -> bool:
    if isinstance(node, ir.If):
        return not node.arms or _may_be_pure(node.arms[0][0])
    if isinstance(node, ir.Logical):
        return _may_be_pure(node.left) or node.op == "&&"
    if isinstance(node, ir.Let):
        return _may_be_pure(node.value)
    is_case = isinstance(node, ir.Op) and node.op == "case"
    return isinstance(node, ir.Name | ir.Free) or is_case or may_be_constant(node)


def inner_block(block: ir.Block) -> ir.Block:
    """The block, with any value if the optimiser may drop a `let` from it.

    It drops one that only a final `if`, `switch` or block uses. The block's value is then read from
    whichever variable comes before it.
    """
    statements = ir.If | ir.Block | ir.Choice | ir.Try | ir.ForEach
    if not any(isinstance(node, statements) for node in folds(block.body[-1])):
        return block
    for statement in reversed(block.body):
        if not _may_be_pure(statement):
            break
        # A constant that is a literal has been put in wherever it is used.
        if isinstance(statement, ir.Let) and not (
            statement.var.constant and isinstance(statement.value, ir.Const)
        ):
            return _with_any_value(block)
    return block


def misread(pos: int) -> ir.Node:
    return ir.Const(_MISREAD, pos)


def is_misread(node: ir.Node) -> bool:
    return isinstance(node, ir.Const) and node.value is _MISREAD


def _with_any_value(block: ir.Block) -> ir.Block:
    return block._replace(body=[*block.body, misread(block.pos)])


def _may_be_empty(node: ir.Node) -> bool:
    if not isinstance(node, ir.Block):
        return False
    match node.body:
        case [ir.Let(var, subject), ir.If(_, None)] if var.name == "switch":
            return may_be_constant(subject)
    return all(map(_may_be_empty, node.body))


def block_end(block: ir.Block, has_quiet_value: bool) -> ir.Block:
    """The block, with any value if the optimiser may drop its last statement.

    One that does nothing is dropped, so the block gives the value before it. An empty block always
    goes. Others go after a loop or a `try`, which the optimiser takes to have no value;
    `has_quiet_value` says that the block holds one that has.
    """
    if len(block.body) < 2:
        return block
    last = block.body[-1]
    dropped = _may_be_empty(last) or (
        has_quiet_value
        and _may_be_pure(last)
        and any(
            isinstance(x, ir.Let | ir.Loop | ir.ForEach | ir.Block | ir.If) for x in folds(last)
        )
    )
    return _with_any_value(block) if dropped else block


def try_statement(node: ir.Try) -> ir.Node:
    """The `try`, with any value.

    One with a pure body gives the value of some other statement of it.
    """
    return ir.Block([node, misread(node.pos)], [], node.pos)


def _is_boolean(node: ir.Node) -> bool:
    if isinstance(node, ir.Const):
        return kinds(node.value) == BOOL
    if isinstance(node, ir.Logical):
        return node.op != "??" and _is_boolean(node.left) and _is_boolean(node.right)
    return isinstance(node, ir.Op) and node.op in ("!", "==", "!=", "<", "<=", ">", ">=")


def passes_through(node: ir.Logical) -> list[ir.Node]:
    """The operands that may survive alone: `true && x` becomes `x`, whatever its type."""
    pairs = (node.left, node.right), (node.right, node.left)
    return [kept for kept, other in pairs if may_be_constant(other) and not _is_boolean(kept)]


def coalescing(node: ir.Logical) -> ir.Node:
    """A `??`, with `false` as a choice where the optimiser may fold `() ?? ()` into that."""
    surely_a_value = isinstance(node.right, ir.Const) and node.right.value is not NULL
    if surely_a_value or not (may_be_constant(node.left) and may_be_constant(node.right)):
        return node
    return ir.Choice((node, ir.Const(FALSE, node.pos)), node.pos)


def aliases(node: ir.Node, indexed: bool = False) -> Iterator[ir.Name | ir.Free | ir.This]:
    """The variables that an expression may be folded into. A method then changes no copy."""
    return (part for part in folds(node, indexed) if isinstance(part, ir.Name | ir.Free | ir.This))


def folds(node: ir.Node, indexed: bool = False) -> Iterator[ir.Node]:
    """An expression and all that it may be folded into, as `{ x }` and `[x][0]` are into `x`."""
    yield node
    inner: list[ir.Node] = []
    if isinstance(node, ir.Block):
        # A block whose value is in doubt may still be folded into any of its statements.
        inner = node.body if node.body and is_misread(node.body[-1]) else node.body[-1:]
    elif isinstance(node, ir.If):
        inner = [body for _, body in node.arms] + ([node.otherwise] if node.otherwise else [])
    elif isinstance(node, ir.Logical):
        inner = [node.left, node.right]
    elif isinstance(node, ir.Choice):
        inner = list(node.options)
    elif isinstance(node, ir.Access):
        inner, indexed = [node.root], True
    elif isinstance(node, ir.ListOf) and indexed:
        inner = node.items
    elif isinstance(node, ir.MapOf) and indexed:
        inner = list(node.fields.values())
    for part in inner:
        yield from folds(part, indexed)


def assignment(node: ir.Assign) -> ir.Node:
    """An assignment as the optimiser may rewrite it.

    `x = x + y` becomes `x += y`, which pushes onto an array and evaluates `y` first.
    """
    target, value = node.target, node.value
    if isinstance(target, ir.Access):
        root, link = target.root, target.links[0]
        if isinstance(root, ir.Name) and root.var.constant and len(target.links) == 1:
            # The engine puts the constant's value in the target's place, and panics at that.
            named = isinstance(link, ir.Member) and (link.dotted or _is_text(link.key))
            return (
                ir.Block([ir.Op("abort", (root,), node.pos), node], [], node.pos) if named else node
            )
    if node.op or not isinstance(value, ir.Op) or value.op not in COMPOUND or len(value.args) != 2:
        return node
    left, right = value.args
    compound = ir.Assign(target, value.op, right, node.pos)
    if not isinstance(target, ir.Name | ir.Free):
        return node
    if type(left) is type(target) and left[0] == target[0]:
        return compound
    if any(alias[0] == target[0] for alias in aliases(left)):
        return ir.Choice((node, compound), node.pos)
    return node


def _is_text(node: ir.Node) -> bool:
    return isinstance(node, ir.Const) and isinstance(node.value, str)


COMPOUND = frozenset({"+", "-", "*", "/", "%", "**", "<<", ">>", "&", "|", "^"})
