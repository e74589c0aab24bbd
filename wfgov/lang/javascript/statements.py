"""Lowers JavaScript's statements to the IR, and refuses what an engine would."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tree_sitter import Node

from wfgov.lang import ir
from wfgov.lang.javascript.expressions import Expressions
from wfgov.lang.javascript.forms import Form
from wfgov.lang.javascript.patterns import unreadable
from wfgov.lang.javascript.syntax import (
    bound_names,
    name_of,
    part,
    parts,
    refuse,
    text_of,
)
from wfgov.lang.values import BOTTOM, EITHER, UNDEFINED

_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_JUMPS = ("break_statement", "continue_statement", "return_statement", "throw_statement")


class Statements(Expressions):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.block_functions: dict[str, int] = {}
        """Outside strict mode, these are also variables of the function around their block."""
        self.refusals: list[ir.Node] = []
        """Statements that are not followed. What they declare is hoisted even if they never run."""
        self._labels: list[ir.JumpKind] = []

    def _unreadable(self, what: str, pos: int) -> ir.Node:
        self.refusals.append(unreadable(what, pos))
        return self.refusals[-1]

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self.scopes.append({})
        yield
        self.scopes.pop()

    def _block_of(self, body: list[ir.Node], pos: int) -> ir.Block:
        """A block for the current scope, which first makes the cells of its shared variables.

        Closures may be made before a variable is declared.
        """
        declared = [var for var, _ in self.scopes[-1].values()]
        cells = [ir.Let(var, ir.Const(BOTTOM, pos), pos) for var in declared if var.shared]
        return ir.Block([*cells, *body], declared, pos)

    def _declare_all(self, pattern: Node, constant: bool = False) -> None:
        for name in bound_names(pattern):
            if name_of(name) in self.scopes[-1]:
                refuse(name, f"{name_of(name)} is declared twice")
            self.declare(name_of(name), constant)

    def _hoist(self, statements: list[Node], is_top: bool) -> list[ir.Node]:
        functions = [x for x in statements if x.type in _DECLARED_FUNCTIONS]
        for function in functions:
            name = name_of(part(function, "name"))
            # Outside strict mode, it would also replace that one.
            if not is_top:
                self.block_functions[name] = function.start_byte
            if not is_top and any(name in scope for scope in self.scopes):
                self._unreadable("a function in a block that hides another", function.start_byte)
            if name not in self.scopes[-1]:
                self.declare(name)
        for statement in statements:
            if statement.type == "lexical_declaration":
                for declarator in parts(statement):
                    self._declare_all(
                        part(declarator, "name"), statement.children[0].type == "const"
                    )
            elif statement.type == "class_declaration":
                self._declare_all(part(statement, "name"))
        return [self.initialising(part(x, "name"), self.function(x)) for x in functions]

    def initialising(self, node: Node, value: ir.Node) -> ir.Node:
        if name_of(node) not in self.scopes[-1]:
            refuse(node, "only a name can be declared")
        return ir.Let(self.scopes[-1][name_of(node)][0], value, node.start_byte)

    def _tail(self, value: ir.Node) -> ir.Node:
        """Mark a returned call as a tail call. It is awaited if the function's own result is."""
        if isinstance(value, ir.Access) and not self.body.guarded:
            return ir.Op(Form.TAIL, (value,), value.pos)
        return value

    def statement(self, node: Node) -> ir.Node:
        handler: Callable[[Node], ir.Node] | None = getattr(self, f"_{node.type}", None)
        if handler:
            return handler(node)
        if node.type in ("import_statement", "export_statement"):
            refuse(node, "a workflow can neither import nor export anything but its meta")
        if node.type in (
            "empty_statement",
            "debugger_statement",
            "hash_bang_line",
            *_DECLARED_FUNCTIONS,
        ):
            return ir.Const(UNDEFINED, node.start_byte)
        return self._unreadable(node.type.replace("_", " "), node.start_byte)

    def _inner(self, node: Node) -> ir.Node:
        if node.type in _DECLARED_FUNCTIONS:
            return self._unreadable("a function declared outside a block", node.start_byte)
        if node.type in ("lexical_declaration", "class_declaration"):
            refuse(node, "a declaration needs a block around it")
        return self.statement(node)

    def _expression_statement(self, node: Node) -> ir.Node:
        return self.expression(parts(node)[0])

    def _statement_block(self, node: Node) -> ir.Node:
        with self._scope():
            statements = parts(node)
            start = self._hoist(statements, is_top=False)
            return self._block_of([*start, *map(self.statement, statements)], node.start_byte)

    def _lexical_declaration(self, node: Node) -> ir.Node:
        body, is_var = [], node.type == "variable_declaration"
        for declarator in parts(node):
            given = declarator.child_by_field_name("value")
            if given is None and node.children[0].type == "const":
                refuse(declarator, "a const needs a value")
            if given or not is_var:
                value = self.expression(given) if given else ir.Const(UNDEFINED, 0)
                body.append(
                    self.pattern(
                        part(declarator, "name"),
                        value,
                        self.assigning if is_var else self.initialising,
                    )
                )
        return body[0] if len(body) == 1 else ir.Block(body, [], node.start_byte)

    _variable_declaration = _lexical_declaration

    def _class_declaration(self, node: Node) -> ir.Node:
        return self.initialising(part(node, "name"), self.function(node))

    def _if_statement(self, node: Node) -> ir.Node:
        arms, pos = [], node.start_byte
        while node.type == "if_statement":
            arms.append(
                (self.expression(part(node, "condition")), self._inner(part(node, "consequence")))
            )
            otherwise = node.child_by_field_name("alternative")
            if otherwise is None:
                return ir.If(arms, None, pos)
            node = parts(otherwise)[0]
        return ir.If(arms, self._inner(node), pos)

    def _return_statement(self, node: Node) -> ir.Node:
        value = (
            self._tail(self.expression(parts(node)[0])) if parts(node) else ir.Const(UNDEFINED, 0)
        )
        return ir.Jump(ir.RETURN, value, node.start_byte)

    def _throw_statement(self, node: Node) -> ir.Node:
        return ir.Jump(ir.THROW, self.expression(parts(node)[0]), node.start_byte)

    def _break_statement(self, node: Node) -> ir.Node:
        leave, labels = ir.Leave(node.children[0].type), [*map(name_of, parts(node))]
        kind = ir.Labelled(leave, labels[0]) if labels else leave
        if kind not in self.body.targets:
            refuse(node, f"there is nothing here to {' '.join([leave.value, *labels])}")
        self.body.jumps.append(kind)
        return ir.Jump(kind, None, node.start_byte)

    _continue_statement = _break_statement

    def _landing(
        self, kinds: list[ir.JumpKind], lower_body: Callable[[], ir.Node], pos: int
    ) -> ir.Node:
        """Lower a body, after which jumps of these kinds go on."""
        self.body.targets += kinds
        jumps = len(self.body.jumps)
        body = lower_body()
        del self.body.targets[-len(kinds) :]
        if set(self.body.jumps[jumps:]).isdisjoint(kinds):
            return body
        return ir.Landing(body, tuple(kinds), pos)

    def _labeled_statement(self, node: Node) -> ir.Node:
        label, body = name_of(part(node, "label")), part(node, "body")
        is_loop = body.type.startswith(("for", "while", "do", "labeled"))
        self._labels = [*self._labels, ir.Labelled(ir.CONTINUE, label)] if is_loop else []
        return self._landing(
            [ir.Labelled(ir.BREAK, label)], lambda: self._inner(body), node.start_byte
        )

    def _loop_body(self, node: Node) -> ir.Node:
        kinds, self._labels = [ir.CONTINUE, *self._labels], []
        self.body.targets.append(ir.BREAK)
        body = self._landing(kinds, lambda: self._inner(part(node, "body")), node.start_byte)
        self.body.targets.pop()
        return body

    def _test(self, node: Node | None) -> ir.Node | None:
        if node is None or node.type in ("empty_statement", ";"):
            return None
        test = self.expression(parts(node)[0] if node.type == "expression_statement" else node)
        return None if text_of(node).strip("() ") == "true" else test

    def _while_statement(self, node: Node) -> ir.Node:
        return ir.Loop(self._test(part(node, "condition")), self._loop_body(node), node.start_byte)

    def _do_statement(self, node: Node) -> ir.Node:
        pos, body = node.start_byte, self._loop_body(node)
        done = ir.Op("!", (self.expression(part(node, "condition")),), pos)
        return ir.Loop(
            None,
            ir.Block([body, ir.If([(done, ir.Jump(ir.BREAK, None, pos))], None, pos)], [], pos),
            pos,
        )

    def _for_statement(self, node: Node) -> ir.Node:
        pos, first, step = (
            node.start_byte,
            part(node, "initializer"),
            node.child_by_field_name("increment"),
        )
        with self._scope():
            self._hoist([first], is_top=False)
            is_statement = first.type.endswith(("declaration", "statement"))
            start = self.statement(first) if is_statement else self.expression(first)
            test = self._test(node.child_by_field_name("condition"))
            update = [self.expression(step)] if step else []
            counters = [var for var, _ in self.scopes[-1].values()]
            with self._scope():
                # Each turn has variables of its own, which closures keep.
                copies = [(var, self.declare(var.name, var.constant)) for var in counters]
                mark = len(self.assigned)
                turn = [
                    *(ir.Let(new, ir.Name(old, pos), pos) for old, new in copies),
                    self._loop_body(node),
                ]
                changed = [pair for pair in copies if pair[1] in self.assigned[mark:]]
                turn += (
                    ir.Assign(ir.Name(old, pos), None, ir.Name(new, pos), pos)
                    for old, new in changed
                )
                body = self._block_of(turn, pos)
            if any(var.shared for var in counters):
                return self._unreadable("a closure in the head of a loop", pos)
            return self._block_of(
                [start, ir.Loop(test, ir.Block([body, *update], [], pos), pos)], pos
            )

    def _for_in_statement(self, node: Node) -> ir.Node:
        pos, left, kind = node.start_byte, part(node, "left"), node.child_by_field_name("kind")
        source, item = self.expression(part(node, "right")), ir.Var("")
        if part(node, "operator").type == "in":
            source = ir.Op(Form.KEYS, (source,), part(node, "operator").start_byte)
        value: ir.Node = ir.Name(item, pos)
        if any(child.type == "await" for child in node.children):
            value = ir.Op(Form.AWAIT, (value,), pos)
        with self._scope():
            declares = kind is not None and kind.type != "var"
            if declares:
                self._declare_all(left, kind is not None and kind.type == "const")
            bound = self.pattern(left, value, self.initialising if declares else self.assigning)
            body: ir.Node = self._block_of([bound, self._loop_body(node)], pos)
        if part(node, "operator").type == "in":
            # A key that is deleted meanwhile is passed over.
            body = ir.If([(ir.Const(EITHER, pos), body)], None, pos)
        return ir.ForEach(item, None, source, body, pos)

    def _switch_statement(self, node: Node) -> ir.Node:
        return self._landing([ir.BREAK], lambda: self._cases(node), node.start_byte)

    def _cases(self, node: Node) -> ir.Node:
        pos, value = node.start_byte, self.expression(part(node, "value"))
        cases = parts(part(node, "body"))
        bodies = [
            [x for x in case.children_by_field_name("body") if x.type != "comment"]
            for case in cases
        ]
        with self._scope():
            held = ir.Name(self.declare(" switch"), pos)
            start = self._hoist([x for body in bodies for x in body], is_top=False)
            following: list[ir.Node] = []
            arms: list[tuple[ir.Node, ir.Node]] = []
            otherwise = None
            for case, body in reversed(list(zip(cases, bodies, strict=True))):
                falls_through = not (body and body[-1].type in _JUMPS)
                own = [*map(self.statement, body)]
                following = own + following if falls_through else own
                if case.type == "switch_default":
                    otherwise = ir.Block(following, [], pos)
                else:
                    matches = ir.Op("==", (held, self.expression(part(case, "value"))), pos)
                    arms.append((matches, ir.Block(following, [], pos)))
            return self._block_of(
                [ir.Let(held.var, value, pos), *start, ir.If(arms[::-1], otherwise, pos)], pos
            )

    def _try_statement(self, node: Node) -> ir.Node:
        pos = node.start_byte
        self.body.guarded += 1
        result = self.statement(part(node, "body"))
        if handler := node.child_by_field_name("handler"):
            error, pattern = ir.Var(""), handler.child_by_field_name("parameter")
            with self._scope():
                start = []
                if pattern:
                    self._declare_all(pattern)
                    start.append(
                        self.pattern(
                            pattern,
                            ir.Op(Form.CAUGHT, (ir.Name(error, pos),), pos),
                            self.initialising,
                        )
                    )
                result = ir.Try(
                    result,
                    error,
                    self._block_of([*start, self.statement(part(handler, "body"))], pos),
                    pos,
                )
        self.body.guarded -= 1
        if finalizer := node.child_by_field_name("finalizer"):
            return ir.Op(Form.FINALLY, (result, self.statement(part(finalizer, "body"))), pos)
        return result if handler else refuse(node, "a try needs a catch or a finally")
