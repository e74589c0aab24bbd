"""Parses a Rhai script into the IR. It accepts and rejects what the engine does."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from wfgov.formats.source import ParseError
from wfgov.lang import ir
from wfgov.lang.rhai import lexer, optimiser
from wfgov.lang.rhai.cursor import Body
from wfgov.lang.rhai.expressions import Expressions, literal_kind
from wfgov.lang.stack import deeply
from wfgov.lang.values import EITHER, INT, NIL, NULL, NUMBER, STR, TRUE

_ASSIGNMENTS: dict[str, str | None] = {"=": None} | {f"{op}=": op for op in optimiser.COMPOUND}
_SELF_ENDING = frozenset({"{", "if", "switch", "while", "loop", "for"})
_STARTERS = _SELF_ENDING | frozenset(
    "; do let const return throw break continue try fn private import export".split()
)


class Limits(NamedTuple):
    """How deeply the embedding host lets expressions nest."""

    top_level: int
    in_function: int


def parse(text: str, limits: Limits, inputs: Iterable[str] = ()) -> ir.Program:
    """Turn a script into the IR.

    Raises ParseError. `inputs` are the variables that the host puts in scope.
    """
    return deeply(10 * limits.top_level + 1000, lambda: _Parser(text, limits).program(inputs))


class _Parser(Expressions):
    def __init__(self, text: str, limits: Limits) -> None:
        super().__init__(text, limits.top_level)
        self._limits = limits
        self._functions: dict[tuple[str, int], list[tuple[str | None, ir.Function]]] = {}
        self._signatures: set[tuple[str | None, str, int]] = set()

    def program(self, inputs: Iterable[str]) -> ir.Program:
        body: list[ir.Node] = [
            ir.Let(self.declare(name), ir.Op("input", (ir.Const(name, 0),), 0), 0)
            for name in inputs
        ]
        body += self._statements(lexer.END, 0, top=True)
        return ir.Program(body, self._functions, self.strings, self.maps)

    def _statements(self, closer: str, depth: int, top: bool = False) -> list[ir.Node]:
        body, tokens = [], self.tokens
        while tokens[self.i] != closer:
            node, ends_itself = self.statement(depth, top)
            if node is None:
                continue
            body.append(node)
            if tokens[self.i] == ";":
                self.i += 1
            elif not ends_itself and tokens[self.i] != closer:
                self.unexpected("';'")
        return body

    def block(self, depth: int, of_function: bool = False) -> ir.Block:
        pos = self.offsets[self.i]
        self.expect("{")
        if depth >= self.body.max_depth:
            self.too_deep()
        mark, quiet = len(self.body.declared), self.body.quiet_values
        body = self._statements("}", depth + 1)
        self.i += 1
        block = ir.Block(body, self.end_scope(mark), pos)
        if block.declared and not of_function:
            block = optimiser.inner_block(block)
        return optimiser.block_end(block, self.body.quiet_values > quiet)

    def statement(self, depth: int, top: bool = False) -> tuple[ir.Node | None, bool]:
        """The statement, unless it is empty, and whether it needs no `;` after it."""
        token, pos = self.tokens[self.i], self.offsets[self.i]
        if token not in _STARTERS:
            return self._expression_statement(depth + 1), False
        if token in _SELF_ENDING or token == "do":
            return self.compound(token, depth, top), token != "do"
        self.i += 1
        if token in ("let", "const"):
            return self._let(token == "const", pos, depth + 1), False
        if token == "try":
            return self._try(pos, depth + 2), True
        if token in ("fn", "private"):
            if token == "private":
                self.expect("fn")
            if not top:
                self.fail("a function can only be defined at the top level", pos)
            self._function(pos)
        elif token == "import":
            path = self.expression(depth + 2)
            if self.accept("as"):
                self.name()
            return ir.Op("fail", (path,), pos), False
        elif token == "export":
            if not top:
                self.fail("'export' is only allowed at the top level", pos)
            return self._export(pos, depth + 1), False
        elif token != ";":
            return self._jump(token, pos, depth + 1), False
        return None, False

    def compound(self, token: str, depth: int, top: bool = False) -> ir.Node | None:
        pos = self.offsets[self.i]
        if token == "{":
            return self.block(depth + 1)
        if token not in ("if", "switch", "while", "loop", "do", "for", "|", "||"):
            return None
        self.i += 1
        if token == "if":
            return self._if(pos, depth + 2)
        if token == "switch":
            return self._switch(pos, depth + 2, top)
        if token == "for":
            return self._for(pos, depth + 2)
        if token == "do":
            return self._do(pos, depth + 2)
        if token in ("|", "||"):
            return self._closure(token == "|", pos, depth + 1)
        test = self._loop_test(depth + 2) if token == "while" else None
        if isinstance(test, ir.Const) and test.value is TRUE:
            test = None
        return ir.Loop(test, self._loop_body(depth + 2), pos)

    def _expression_statement(self, depth: int) -> ir.Node:
        target = self.expression(depth)
        token = self.tokens[self.i]
        if token not in _ASSIGNMENTS:
            return target
        self.i += 1
        value = self.expression(depth)
        root = target.root if isinstance(target, ir.Access) else target
        if isinstance(target, ir.Name) and target.var.constant:
            if self.body.names[target.var.name][1] is self.body:
                self.fail(f"{target.var.name} is a constant, and cannot be assigned", target.pos)
        elif not self._is_variable(root) or (
            isinstance(target, ir.Access) and any(isinstance(x, ir.Method) for x in target.links)
        ):
            self.fail("this cannot be assigned to", target.pos)
        return optimiser.assignment(ir.Assign(target, _ASSIGNMENTS[token], value, target.pos))

    def _is_variable(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Choice):
            node = node.options[0]
        names_function = isinstance(node, ir.Const) and not literal_kind(node)
        return isinstance(node, ir.Name | ir.Free | ir.This) or names_function

    def _let(self, constant: bool, pos: int, depth: int) -> ir.Node:
        if depth > self.body.max_depth:
            self.too_deep()
        name = self.name()
        value = self.expression(depth + 1) if self.accept("=") else ir.Const(NULL, pos)
        return ir.Let(self.declare(name, constant), value, pos)

    def _export(self, pos: int, depth: int) -> ir.Node:
        token = self.tokens[self.i]
        if token in ("let", "const"):
            self.i += 1
            return self._let(token == "const", pos, depth + 1)
        self.name()
        if self.accept("as"):
            self.name()
        return ir.Const(NULL, pos)

    def _jump(self, token: str, pos: int, depth: int) -> ir.Node:
        if token in ("break", "continue") and not self.body.in_loop:
            self.fail(f"'{token}' is only allowed inside a loop", pos)
        if token == "continue":
            return ir.Jump(ir.CONTINUE, None, pos)
        if depth > self.body.max_depth:
            self.too_deep()
        start, value = self.i, None
        try:
            value = self.expression(depth)
        except ParseError:
            if self.i != start:
                raise
        if token == "break" and value is not None:
            self.body.quiet_values += 1
        elif token == "return" and value is None and self.body.quiet_values:
            value = optimiser.misread(pos)  # It may be dropped; see `optimiser.block_end`.
        return ir.Jump(ir.Leave(token), value, pos)

    def _condition(self, depth: int) -> ir.Node:
        if self.tokens[self.i] == "{":
            self.unexpected("a condition")
        test = self.boolean(self.expression(depth))
        if self.tokens[self.i] == "=":
            self.fail("a comparison is written ==")
        return test

    def _if(self, pos: int, depth: int) -> ir.Node:
        arms: list[tuple[ir.Node, ir.Node]] = []
        while True:
            arms.append((self._condition(depth), self.block(depth)))
            if not self.accept("else"):
                return ir.If(arms, None, pos)
            if not self.accept("if"):
                return ir.If(arms, self.block(depth), pos)
            depth += 1

    def _loop_test(self, depth: int) -> ir.Node:
        start = self.i
        test = self._condition(depth)
        # A jump there leaves the enclosing loop, which the IR cannot say.
        if {"break", "continue"} & set(self.tokens[start : self.i]):
            return ir.Op("unreadable", (), test.pos)
        return test

    def _loop_body(self, depth: int) -> ir.Node:
        body = self.body
        outer, body.in_loop = body.in_loop, True
        block = self.block(depth)
        body.in_loop = outer
        return block

    def _do(self, pos: int, depth: int) -> ir.Node:
        block = self._loop_body(depth)
        until = self.accept("until")
        if not until:
            self.expect("while")
        test = self._loop_test(depth)
        done = test if until else ir.Op("!", (test,), pos)
        # The test is part of the body, because the engine's `continue` skips it.
        leave = ir.If([(done, ir.Jump(ir.BREAK, None, pos))], None, pos)
        return ir.Loop(None, ir.Block([block, leave], [], pos), pos)

    def _bind(self, name: str) -> ir.Var:
        """Declare a loop's or a handler's variable.

        The optimiser does not see these, and puts in a constant that one of them hides.
        """
        hidden = self.body.names.get(name)
        var = self.declare(name)
        if hidden and (hidden[0].constant or hidden[0].hides):
            var.hides = hidden[0]
        return var

    def _for(self, pos: int, depth: int) -> ir.Node:
        paired = self.accept("(")
        names = [self.name()]
        if paired:
            self.expect(",")
            names.append(self.name())
            if names[0] == names[1]:
                self.fail("the item and the counter need different names", pos)
            self.expect(")")
        self.expect("in")
        if self.tokens[self.i] == "{":
            self.unexpected("something to loop over")
        source = self.expression(depth)
        is_scalar = isinstance(source, ir.Const) and literal_kind(source) & ~STR
        if is_scalar or isinstance(source, ir.MapOf):
            self.fail("a loop cannot go over this", source.pos)
        mark = len(self.body.declared)
        var, *counter = map(self._bind, names)
        body = self._loop_body(depth)
        self.end_scope(mark)
        return ir.ForEach(var, counter[0] if counter else None, source, body, pos)

    def _try(self, pos: int, depth: int) -> ir.Node:
        body = self.block(depth)
        self.expect("catch")
        self.body.quiet_values += 1
        mark, var = len(self.body.declared), None
        if self.accept("("):
            var = self._bind(self.name())
            self.expect(")")
        handler = self.block(depth)
        self.end_scope(mark)
        return optimiser.try_statement(ir.Try(body, var, handler, pos))

    def _switch(self, pos: int, depth: int, top: bool) -> ir.Node:
        item = self.expression(depth)
        self.expect("{")
        held = ir.Var("switch")
        subject = ir.Name(held, pos)
        cases: list[tuple[list[ir.Node], ir.Node | None, ir.Node]] = []
        ranges: list[ir.Node] = []
        otherwise: ir.Node | None = None
        mark = len(self.body.declared)
        while not self.accept("}"):
            if otherwise is not None:
                self.fail("the default case of a switch must be its last")
            labels = [] if self.accept("_") else self._labels(depth, ranges)
            guard = self._condition(depth) if labels and self.accept("if") else None
            self.expect("=>")
            action, ends_itself = self.statement(depth, top)
            action = action or ir.Const(NULL, pos)
            if labels:
                cases.append((labels, guard, action))
            else:
                otherwise = action
            if not self.accept(",") and not ends_itself and self.tokens[self.i] != "}":
                self.unexpected("',' or '}'")
        if len(self.body.declared) > mark:
            # The engine then miscounts its stack, and every later name reads another variable.
            return ir.Op("unreadable", (), pos)
        # A failed guard skips the ranges, and other literals are matched by a hash.
        plain = all(guard is None for _, guard, _ in cases) or all(
            isinstance(label, ir.Const) for labels, _, _ in cases for label in labels
        )
        arms = [(_case_test(subject, item, *case[:2], plain), case[2]) for case in cases]
        return ir.Block([ir.Let(held, item, pos), ir.If(arms, otherwise, pos)], [held], pos)

    def _labels(self, depth: int, ranges: list[ir.Node]) -> list[ir.Node]:
        labels: list[ir.Node] = []
        while not labels or self.accept("|"):
            label = self.case_label(depth)
            if _is_range(label):
                ranges += [] if _is_empty(label) else [label]
            elif not _is_literal(label):
                self.fail("a case of a switch must be a literal", label.pos)
            elif ranges and literal_kind(label) & NUMBER:
                self.fail("a number cannot follow a range in a switch", label.pos)
            labels.append(label)
        return labels

    def _parameters(self, closer: str) -> list[ir.Var]:
        params: dict[str, ir.Var] = {}
        while not self.accept(closer):
            if self.tokens[self.i] in params:
                self.fail("this parameter appears twice")
            name = self.name("a parameter's name")
            params[name] = self.declare(name)
            if self.tokens[self.i] != closer:
                self.expect(",")
        return list(params.values())

    def _closure(self, has_params: bool, pos: int, depth: int) -> ir.Node:
        outer = self.body
        body = self.body = Body(outer, outer.max_depth, is_function=True)
        if depth > body.max_depth:
            self.too_deep()
        params = self._parameters("|") if has_params else []
        node = self.statement(depth)[0] or ir.Const(NULL, pos)
        self.end_scope(0)
        self.body = outer
        return ir.Lambda(ir.Function("", params, node, list(body.captures), pos), pos)

    def _function(self, pos: int) -> None:
        this_type = None
        token = self.tokens[self.i]
        if self.tokens[self.i + 1] == "." and (token in self.valid_names or token[0] in '"`\x02'):
            this_type = token.strip('"`\x02')
            self.i += 2
        name = self.name("a function's name")
        outer, self.body = self.body, Body(None, self._limits.in_function, is_function=True)
        params = []
        if not self.accept("()"):
            self.expect("(")
            params = self._parameters(")")
        function = ir.Function(name, params, self.block(1, of_function=True), [], pos)
        self.body = outer
        if (signature := (this_type, name, len(params))) in self._signatures:
            self.fail(f"{name} is already defined with {len(params)} parameters", pos)
        self._signatures.add(signature)
        self._functions.setdefault((name, len(params)), []).append((this_type, function))


def _is_literal(node: ir.Node) -> bool:
    if isinstance(node, ir.ListOf):
        return all(map(_is_literal, node.items))
    if isinstance(node, ir.MapOf):
        return all(map(_is_literal, node.fields.values()))
    if isinstance(node, ir.Call):
        return node.name == "Fn" and [literal_kind(arg) for arg in node.args] == [STR]
    return isinstance(node, ir.Const) and bool(literal_kind(node))


def _is_range(node: ir.Node) -> bool:
    if not isinstance(node, ir.Op) or node.op not in ("..", "..="):
        return False
    return tuple(map(literal_kind, node.args)) in ((INT, INT), (INT, NIL), (NIL, INT))


def _is_empty(range_: ir.Node) -> bool:
    assert isinstance(range_, ir.Op)
    lo, hi = (arg[0] for arg in range_.args)
    return isinstance(lo, int) and isinstance(hi, int) and lo >= hi + (range_.op == "..=")


def _case_test(
    subject: ir.Name, item: ir.Node, labels: list[ir.Node], guard: ir.Node | None, plain: bool
) -> ir.Node:
    pos = labels[0].pos
    # The engine runs a guard once for each label that matches.
    groups = [labels] if guard is None else [[label] for label in labels]
    tests: list[ir.Node] = []
    for group in groups:
        test: ir.Node = ir.Op("case", (item, subject, *group), pos)
        if not plain:
            test = ir.Logical("&&", test, ir.Const(EITHER, pos), pos)
        tests.append(test if guard is None else ir.Logical("&&", test, guard, pos))
    while len(tests) > 1:  # In pairs, so that many labels cost little depth.
        pairs = zip(tests[::2], tests[1::2], strict=False)
        tests = [*(ir.Logical("||", a, b, pos) for a, b in pairs), *tests[len(tests) & ~1 :]]
    return tests[0]
