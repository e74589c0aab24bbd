"""Finds the mentions of global functions in JavaScript's syntax tree, without the lowering."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from tree_sitter import Node

from wfgov.lang.javascript.syntax import (
    FUNCTIONS,
    Sightings,
    bound_names,
    name_of,
    number_of,
    part,
    parts,
    string_of,
)
from wfgov.lang.mentions import NOT_LITERAL, Mention, Region, Visited, live_positions
from wfgov.lang.values import ABSENT, FALSE, NULL, TRUE, Map, Value

_NAMES = frozenset(
    {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
)
_REPEATING = FUNCTIONS | {"for_statement", "for_in_statement", "while_statement", "do_statement"}
_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_LISTS = ("program", "statement_block", "switch_case", "switch_default")
_SCOPES = ("program", "statement_block", "switch_body", "for_statement")
_JUMPS = ("return_statement", "throw_statement", "break_statement", "continue_statement")
_ASSIGNING = {
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "for_in_statement": "left",
    "update_expression": "argument",
}
_WORDS: dict[str, Value] = {"true": TRUE, "false": FALSE, "null": NULL}
_MAX_TEST_DEPTH = 20


def unvisited(root: Node, names: Collection[str], visited: Visited) -> list[Mention]:
    """The mentions of these globals that may run, and that the analysis has not accounted for."""
    found = [
        (node, call, once)
        for node, call, once in _occurrences(root, names)
        if not visited.covers(node.start_byte, call is not None)
    ]
    if not found:
        return []
    syntax = _Syntax(root)
    live = live_positions(syntax.uses, syntax.regions())
    free = {name: syntax.unshadowed(name) for name in names}
    return [
        Mention(name_of(node), node.start_byte, call and _arguments(call), once)
        for node, call, once in sorted(found, key=lambda x: x[0].start_byte)
        if node.start_byte in live and node.start_byte in free[name_of(node)]
    ]


def live_globals(root: Node, names: Collection[str]) -> set[int]:
    """Where these names stand for the globals, in code that may run."""
    syntax = _Syntax(root)
    free = {pos for name in names for pos in syntax.unshadowed(name)}
    return free & live_positions(syntax.uses, syntax.regions())


def _occurrences(root: Node, names: Collection[str]) -> Iterator[tuple[Node, Node | None, bool]]:
    """Each name, its call if it is called on the spot, and whether that can run only once."""
    waiting, sightings = [(root, True)], Sightings(root, names)
    while waiting:
        parent, once = waiting.pop()
        once = once and parent.type not in _REPEATING
        for index, node in enumerate(parent.named_children):
            if not sightings.may_be_in(node):
                continue
            if node.type not in _NAMES:
                waiting.append((node, once))
            elif name_of(node) in names:
                is_call = parent.type == "call_expression" and index == 0
                yield node, parent if is_call else None, once and is_call


def _arguments(call: Node) -> tuple[Value, ...] | None:
    given = part(call, "arguments")
    if given.type != "arguments" or any(x.type == "spread_element" for x in parts(given)):
        return None
    return tuple(_object(x) if x.type == "object" else _literal(x) for x in parts(given))


def _literal(node: Node) -> Value:
    if node.type == "string":
        return string_of(node)
    return _WORDS.get(node.type, NOT_LITERAL)


def _object(node: Node) -> Value:
    fields: dict[str, Value] = {}
    for entry in parts(node):
        key = part(entry, "key") if entry.type == "pair" else entry
        if key.type not in ("string", "property_identifier", "shorthand_property_identifier"):
            return NOT_LITERAL
        name = string_of(key) if key.type == "string" else name_of(key)
        fields[name] = _literal(part(entry, "value")) if entry.type == "pair" else NOT_LITERAL
    return NOT_LITERAL if "__proto__" in fields else Map(fields, ABSENT, (node.start_byte,))


def _span(node: Node) -> range:
    return range(node.start_byte, node.end_byte)


class _Syntax:
    """What a script declares, and which parts of it plainly never run."""

    def __init__(self, root: Node) -> None:
        self._nodes: list[Node] = []
        """Each comes before those inside it."""
        self._scopes: dict[str, list[range]] = defaultdict(list)
        """Where each declaration of a name is sure to hold."""
        self._declaring: set[int] = set()
        self._values: dict[str, Node] = {}
        self._assigned: set[str] = set()
        # A `var` at the top level may be the very variable in which the host gives a global.
        waiting = [(root, _span(root), range(0))]
        while waiting:
            node, block, function = waiting.pop()
            self._nodes.append(node)
            self._note(node, block, function)
            if node.type in FUNCTIONS:
                function = _span(part(node, "body"))
            elif node.type == "class_static_block":
                function = _span(node)
            for child in node.named_children:
                is_body = child.type in _DECLARED_FUNCTIONS and node.type not in _LISTS
                scope = _span(child) if is_body else _span(node) if node.type in _SCOPES else block
                waiting.append((child, scope, function))
        self.uses = [
            (x.start_byte, name_of(x))
            for x in self._nodes
            if x.type in _NAMES and x.start_byte not in self._declaring
        ]

    def _declare(self, pattern: Node | None, scope: range) -> None:
        for name in bound_names(pattern) if pattern else ():
            self._scopes[name_of(name)].append(scope)
            self._declaring.add(name.start_byte)

    def _note(self, node: Node, block: range, function: range) -> None:
        kind, field = node.type, node.child_by_field_name
        if kind in ("lexical_declaration", "variable_declaration"):
            for declarator in parts(node):
                name, value = part(declarator, "name"), declarator.child_by_field_name("value")
                self._declare(name, block if kind == "lexical_declaration" else function)
                if value and kind == "lexical_declaration" and name.type == "identifier":
                    self._values[name_of(name)] = value
        elif kind in FUNCTIONS:
            self._declare(field("name"), block if kind.endswith("declaration") else _span(node))
            if parameters := field("parameters") or field("parameter"):
                self._declare(parameters, range(parameters.start_byte, node.end_byte))
        elif kind == "catch_clause":
            self._declare(field("parameter"), _span(node))
        elif kind == "for_in_statement" and (keyword := field("kind")):
            self._declare(field("left"), function if keyword.type == "var" else _span(node))
        elif kind in _ASSIGNING:
            targets = [part(node, _ASSIGNING[kind])]
            for target in targets:
                if target.type in _NAMES:
                    self._assigned.add(name_of(target))
                elif target.type.endswith("pattern") or target.type == "parenthesized_expression":
                    targets += parts(target)

    def unshadowed(self, name: str) -> set[int]:
        """The uses of a name that may mean the global."""
        hidden = [Region(scope.start, scope.stop) for scope in self._scopes.get(name, ())]
        return live_positions((use for use in self.uses if use[1] == name), hidden)

    def regions(self) -> Iterator[Region]:
        has_with = any(node.type == "with_statement" for node in self._nodes)
        if has_with or any(name == "eval" for _, name in self.uses):
            return  # A name may then mean anything, and be used unseen.
        leaving: set[int] = set()  # The statements whose end is never reached.
        for node in reversed(self._nodes):
            kind, field = node.type, node.child_by_field_name
            if kind in _JUMPS:
                leaving.add(node.id)
            elif kind in _LISTS or kind == "else_clause":
                if last := next((x for x in parts(node) if x.id in leaving), None):
                    leaving.add(node.id)
                    yield Region(last.end_byte, node.end_byte)
            elif kind in _DECLARED_FUNCTIONS:
                yield Region(node.start_byte, node.end_byte, name_of(part(node, "name")))
            elif kind == "variable_declarator":
                name, value = part(node, "name"), field("value")
                if value and value.type in _FUNCTION_VALUES and name.type == "identifier":
                    yield Region(value.start_byte, value.end_byte, name_of(name))
            elif skipped := self._skipped(node):
                yield Region(skipped.start_byte, skipped.end_byte)
            if kind == "if_statement":
                branches = (field("consequence"), field("alternative"))
                truth = self._truth(part(node, "condition"))
                taken = branches if truth is None else [branches[0 if truth else 1]]
                if all(x and x.id in leaving for x in taken):
                    leaving.add(node.id)

    def _skipped(self, node: Node) -> Node | None:
        """The part of a node that a constant test rules out."""
        kind, field = node.type, node.child_by_field_name
        if kind in ("if_statement", "ternary_expression"):
            truth = self._truth(part(node, "condition"))
            return None if truth is None else field("alternative" if truth else "consequence")
        if kind == "while_statement" and self._truth(part(node, "condition")) is False:
            return field("body")
        if kind == "binary_expression" and (op := part(node, "operator").type) in ("&&", "||"):
            return field("right") if self._truth(part(node, "left")) is (op == "||") else None
        return None

    def _truth(self, node: Node, depth: int = _MAX_TEST_DEPTH) -> bool | None:
        if depth == 0:
            return None
        if node.type == "parenthesized_expression":
            return self._truth(parts(node)[0], depth - 1)
        operator = node.child_by_field_name("operator")
        op = operator.type if operator else None
        if op == "!":
            truth = self._truth(part(node, "argument"), depth - 1)
            return None if truth is None else not truth
        if op in ("&&", "||"):
            sides = {self._truth(part(node, side), depth - 1) for side in ("left", "right")}
            deciding = op == "||"
            return deciding if deciding in sides else None if None in sides else not deciding
        if op in ("===", "!=="):
            left, right = (self._constant(part(node, side)) for side in ("left", "right"))
            return None if NOT_LITERAL in (left, right) else (left == right) == (op == "===")
        value = self._constant(node)
        return None if value is NOT_LITERAL else value not in (FALSE, NULL, "", 0)

    def _constant(self, node: Node) -> Value:
        """The value of a literal, or of a name that is declared once as one and never assigned."""
        if node.type == "identifier":
            name = name_of(node)
            scopes = self._scopes.get(name, ())
            if len(scopes) == 1 and node.start_byte in scopes[0] and name not in self._assigned:
                node = self._values.get(name, node)
        if node.type == "number" and type(number := number_of(node)) is int:
            return number
        return _literal(node)
