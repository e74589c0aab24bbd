"""Parses Rhai expressions into the IR.

`depth` follows the engine's own count of nesting, because a script that passes its limit
does not load.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from wfgov.lang import ir
from wfgov.lang.rhai import lexer, optimiser
from wfgov.lang.rhai.cursor import FUNCTION_WORDS, METHOD_WORDS, Cursor
from wfgov.lang.values import (
    BOOL,
    FALSE,
    FLOAT,
    FUNC,
    INT,
    NULL,
    STR,
    TRUE,
    Unknown,
    Value,
    kinds,
)

_LEVELS = (
    "|| | ^",
    "&& &",
    "== !=",
    "in !in",
    "< <= > >=",
    "??",
    ".. ..=",
    "+ -",
    "* / %",
    "**",
    "<< >>",
)
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 2) for op in ops.split()}
_PRECEDENCE_IN_CASE = {op: level for op, level in _PRECEDENCE.items() if op != "|"}
_LINKS = frozenset({".", "?.", "[", "?["})
_AFTER_NAME = frozenset({"(", "()", "!", "::"})
_CLOSERS = frozenset({"]", ")", "}", ",", ";", "=>"})
_NO_SIGNED_NUMBER_AFTER = frozenset({"=>", "}", "switch", "break", "import"})
_STRING_MARKS = frozenset({'"', lexer.TEXT, lexer.RAW})
_WORDS: dict[str, Value] = {"true": TRUE, "false": FALSE, "()": NULL}


def literal_kind(node: ir.Node) -> int:
    """The kind of a literal, which the engine checks as it parses; 0 for anything else."""
    if isinstance(node, ir.Const):
        return kinds(node.value) & ~FUNC
    if isinstance(node, ir.Logical) and node.op != "??":
        return BOOL
    return STR if isinstance(node, ir.Template) else 0


class Expressions(Cursor, ABC):
    precedence = _PRECEDENCE

    @abstractmethod
    def statement(self, depth: int, top: bool = False) -> tuple[ir.Node | None, bool]: ...

    @abstractmethod
    def block(self, depth: int) -> ir.Block: ...

    @abstractmethod
    def compound(self, token: str, depth: int) -> ir.Node | None:
        """A block, `if`, `switch`, loop or closure, if the token starts one."""

    def expression(self, depth: int) -> ir.Node:
        depth += 1
        if depth > self.body.max_depth:
            self.too_deep()
        node = self._operand(depth)
        if self.tokens[self.i] in self.precedence:
            return self._binary(depth, 1, node)
        return node

    def case_label(self, depth: int) -> ir.Node:
        self.precedence = _PRECEDENCE_IN_CASE
        try:
            return self.expression(depth)
        finally:
            self.precedence = _PRECEDENCE

    def boolean(self, node: ir.Node) -> ir.Node:
        plain_closure = isinstance(node, ir.Lambda) and not node.function.captures
        if literal_kind(node) & ~BOOL or isinstance(node, ir.ListOf | ir.MapOf) or plain_closure:
            self.fail("expected a condition that is true or false", node.pos)
        return node

    def _binary(self, depth: int, parent: int, node: ir.Node) -> ir.Node:
        tokens, precedence = self.tokens, self.precedence
        while True:
            op = tokens[self.i]
            level = precedence.get(op, 0)
            if level < parent or (level == parent and op != "**"):
                return node
            pos = self.offsets[self.i]
            self.i += 1
            right = self._operand(depth) if op[0] not in "?." else self._open_operand(op, depth)
            following = precedence.get(tokens[self.i], 0)
            depth += 1
            if depth > self.body.max_depth:
                self.too_deep()
            if level < following or (level == following and op == "**"):
                right = self._binary(depth, level, right)
            if op in ("&&", "||"):
                node = ir.Logical(op, self.boolean(node), self.boolean(right), pos)
            elif op == "??":
                node = optimiser.coalescing(ir.Logical(op, node, right, pos))
            elif op in ("in", "!in"):
                node = ir.Call("contains", [right, node], None, pos)
                node = node if op == "in" else ir.Op("!", (node,), pos)
            else:
                node = ir.Op(op, (node, right), pos)

    def _open_operand(self, op: str, depth: int) -> ir.Node:
        """Parse the right operand of `??` or of a range.

        After `??` a jump may follow, and after `..` nothing at all.
        """
        token, pos = self.tokens[self.i], self.offsets[self.i]
        if op == "??" and token in ("break", "continue", "return", "throw"):
            return self.statement(depth)[0] or ir.Const(NULL, pos)
        return ir.Const(NULL, pos) if op != "??" and token in _CLOSERS else self._operand(depth)

    def _operand(self, depth: int) -> ir.Node:
        i, tokens = self.i, self.tokens
        token, pos = tokens[i], self.offsets[i]
        node: ir.Node
        if token in self.valid_names:
            self.i = i + 1
            if tokens[i + 1] in _AFTER_NAME:
                node = self._after_name(token, pos, depth)
            else:
                node = self.variable(token, pos)
        elif token[:1] in _STRING_MARKS:
            self.i = i + 1
            node = ir.Const(lexer.string(token, self.text, pos), pos)
            self.strings.append(node)
        elif token in ("!", "-", "+") and not self._signed_number():
            return self._prefixed(token, pos, depth)
        else:
            node = self._primary(token, pos, depth)
        return self._chain(node, depth) if tokens[self.i] in _LINKS else node

    def _signed_number(self) -> bool:
        i = self.i
        return (
            self.tokens[i] == "-"
            and self.tokens[i + 1][:1].isdigit()
            and self.offsets[i + 1] == self.offsets[i] + 1
            and self.tokens[i - 1] not in _NO_SIGNED_NUMBER_AFTER
        )

    def _prefixed(self, op: str, pos: int, depth: int) -> ir.Node:
        self.i += 1
        if depth >= self.body.max_depth:
            self.too_deep()
        operand = self._operand(depth + 1)
        if op != "!" and isinstance(operand, ir.Const):
            value = operand.value
            if isinstance(value, int):
                return ir.Const(-value if op == "-" else value, pos)
            if isinstance(value, Unknown) and value.kinds == FLOAT:
                flipped = value._replace(lo=-value.hi, hi=-value.lo)
                return ir.Const(flipped if op == "-" else value, pos)
        return ir.Op(op, (operand,), pos)

    def _primary(self, token: str, pos: int, depth: int) -> ir.Node:
        if token in ("..", "..="):
            return ir.Const(0, pos)
        start = self.i
        self.i += 1
        if token == "#{":
            return self._map(pos, depth + 1)
        if token in _WORDS:
            return ir.Const(_WORDS[token], pos)
        if token[:1].isdigit():
            return ir.Const(lexer.number(token, pos), pos)
        if token == "[":
            if depth >= self.body.max_depth:
                self.too_deep()
            return ir.ListOf(self._items("]", depth + 2), pos)
        if token == "(":
            return self._parenthesised(depth)
        if token == "-":
            self.i += 1
            return ir.Const(lexer.number("-" + self.tokens[self.i - 1], pos), pos)
        if token.startswith("'"):
            return ir.Const(lexer.character(token, self.text, pos), pos)
        if token.startswith(lexer.PIECE):
            return self._template(token, pos, depth + 1)
        if token in FUNCTION_WORDS and self.tokens[self.i] in ("(", "()", "!"):
            return self._after_name(token, pos, depth)
        if token == "this" and self.body.is_function:
            return ir.This(pos)
        self.i = start
        return self.compound(token, depth) or self.unexpected("an expression")

    def _parenthesised(self, depth: int) -> ir.Node:
        start = self.i
        node = self.expression(depth + 1)
        self.expect(")")
        if self.tokens[self.i] in _AFTER_NAME:
            # Parentheses leave no trace, so `(f)(x)` calls the function named f.
            inside = [token for token in self.tokens[start : self.i] if token not in "()"]
            if len(inside) == 1 and inside[0] in self.valid_names:
                return self._after_name(inside[0], node.pos, depth)
        return node

    def _items(self, closer: str, depth: int) -> list[ir.Node]:
        items, tokens = [], self.tokens
        while tokens[self.i] != closer:
            items.append(self.expression(depth))
            if tokens[self.i] == ",":
                self.i += 1
            elif tokens[self.i] != closer:
                self.unexpected(f"',' or '{closer}'")
        self.i += 1
        return items

    def _map(self, pos: int, depth: int) -> ir.Node:
        if depth > self.body.max_depth:
            self.too_deep()
        fields: dict[str, ir.Node] = {}
        tokens = self.tokens
        while (key := tokens[self.i]) != "}":
            if key not in self.valid_names:
                if key[:1] not in _STRING_MARKS:
                    self.unexpected("a key or '}'")
                at = self.offsets[self.i]
                key = lexer.quoted(key, self.text, at) if key[0] == '"' else key[1:]
            if key in fields:
                self.fail(f"the key {key[:40]!a} appears twice in this map")
            self.i += 1
            self.expect(":")
            fields[key] = self.expression(depth + 1)
            if tokens[self.i] == ",":
                self.i += 1
            elif tokens[self.i] != "}":
                self.unexpected("',' or '}'")
        self.i += 1
        node = self.maps[pos] = ir.MapOf(fields, pos)
        return node

    def _template(self, token: str, pos: int, depth: int) -> ir.Node:
        parts: list[ir.Node] = [ir.Const(token[1:], pos)]
        while token[0] == lexer.PIECE:
            parts.append(self.block(depth))
            token = self.tokens[self.i]
            if token.startswith(lexer.ERROR):
                self.fail(token[1:], pos)
            parts.append(ir.Const(token[1:], self.offsets[self.i]))
            self.i += 1
        return ir.Template(parts, pos)

    def _arguments(self, depth: int) -> list[ir.Node]:
        if self.accept("()"):
            return []
        self.expect("(")
        return self._items(")", depth + 1)

    def _after_name(self, name: str, pos: int, depth: int) -> ir.Node:
        if self.tokens[self.i] != "::":
            if not self.accept("!"):
                return ir.Call(name, self._arguments(depth), None, pos)
            scope, args = self.visible(), self._arguments(depth)
            return (
                ir.Op("unreadable", (), pos) if scope is None else ir.Call(name, args, scope, pos)
            )
        while self.accept("::"):
            name += "::" + self.name()
        if self.tokens[self.i] in ("(", "()"):
            return ir.Op("fail", tuple(self._arguments(depth)), pos)
        return ir.Free(name, pos)

    def _chain(self, root: ir.Node, depth: int) -> ir.Node:
        links: list[ir.Link] = []
        tokens, indexes = self.tokens, 0
        while (token := tokens[self.i]) in _LINKS:
            self.i += 1
            if token[-1] == "[":
                indexes += 1
                key = self.expression(depth + indexes + 1)
                if not links:
                    self._check_index(root, key)
                self.expect("]")
                links.append(ir.Member(key, False, token == "?["))
                continue
            depth, indexes = depth + 1, 0
            if depth > self.body.max_depth:
                self.too_deep()
            links.append(self._dotted(token == "?.", depth))
        if isinstance(root, ir.Access):
            return ir.Access(root.root, root.links + links, root.pos)
        return ir.Access(root, links, root.pos)

    def _dotted(self, optional: bool, depth: int) -> ir.Member | ir.Method:
        name, pos = self.tokens[self.i], self.offsets[self.i]
        called = self.tokens[self.i + 1] in ("(", "()", "!")
        if name not in self.valid_names and not (called and name in METHOD_WORDS):
            self.unexpected("a property's name")
        self.i += 1
        if not called:
            return ir.Member(ir.Const(name, pos), True, optional)
        in_scope = self.accept("!")
        args = self._arguments(depth)
        if in_scope and self.tokens[self.i] not in _LINKS:
            self.fail("a method cannot be called with '!'", pos)
        return ir.Method(name, args, optional, pos)

    def _check_index(self, root: ir.Node, key: ir.Node) -> None:
        if isinstance(root, ir.MapOf):
            wanted, word = STR, "a string"
        elif isinstance(root, ir.ListOf) or literal_kind(root) in (INT, STR):
            wanted, word = INT, "an integer"
        else:
            return
        if literal_kind(key) & ~wanted:
            self.fail(f"this index must be {word}", key.pos)
