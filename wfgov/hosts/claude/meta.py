"""`export const meta = {...}`: the first statement, made of literals alone."""

from __future__ import annotations

from tree_sitter import Node

from wfgov.hosts.scripts.facts import Meta
from wfgov.lang.javascript.syntax import name_of, part, parts, refuse, string_of

_SCALARS = ("number", "true", "false", "null")
_RESERVED = ("__proto__", "constructor", "prototype")


def exports_meta(statement: Node) -> bool:
    if statement.type != "export_statement":
        return False
    names = (
        entry.child_by_field_name("alias") or entry.child_by_field_name("name")
        for clause in parts(statement)
        for entry in parts(clause)
    )
    return any(name and name_of(name) == "meta" for name in names)


def read_meta(statement: Node) -> Meta:
    """The `meta` that a script's first statement exports. Raises ParseError."""
    declaration = statement.child_by_field_name("declaration")
    if (
        not exports_meta(statement)
        or declaration is None
        or declaration.children[0].type != "const"
    ):
        refuse(statement, "the first statement must be `export const meta = {...}`")
    declarator, *others = parts(declaration)
    value = part(declarator, "value")
    if others or value.type != "object":
        refuse(value, "meta must be one object, exported alone")
    _require_literal(value)
    texts = {_key(pair): part(pair, "value") for pair in parts(value)}

    def required(key: str) -> str:
        node = texts.get(key)
        if node is None or node.type not in ("string", "template_string") or not string_of(node):
            refuse(node or value, f"meta needs a {key}, as a string")
        # No output can hold a lone surrogate.
        return string_of(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    return Meta(required("name"), required("description"))


def _key(pair: Node) -> str:
    key = part(pair, "key")
    return string_of(key) if key.type == "string" else name_of(key)


def _require_literal(root: Node) -> None:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type == "pair" and part(node, "key").type != "computed_property_name":
            if _key(node) in _RESERVED:
                refuse(node, f"meta may not have the key {_key(node)}")
            waiting.append(part(node, "value"))
        elif node.type in ("object", "array", "parenthesized_expression"):
            waiting += parts(node)
        elif node.type == "template_string":
            waiting += (x for x in parts(node) if x.type == "template_substitution")
        elif node.type not in ("string", *_SCALARS) and not (
            node.type == "unary_expression" and part(node, "argument").type == "number"
        ):
            refuse(node, "meta may hold only literals")
