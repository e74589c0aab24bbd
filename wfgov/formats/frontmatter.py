"""Reads YAML front matter as it is written, leaving the meaning of each value to a host."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

_MAX_DEPTH = 64
_MAX_LENGTH = 1 << 18
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_EVERYDAY_FAULTS = (
    "mapping values are not allowed in this context",
    "could not find expected ':'",
    "did not find expected key",
    "found character that cannot start any token",
    "found unexpected end of stream",
)
_UNCLOSED = ("did not find expected ',' or ']'", "did not find expected ',' or '}'")
# Tabs, controls, rare line breaks, marks, directives and the ends of documents.
_CONTESTED = re.compile(
    r"[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff]|\r(?!\n|\Z)|^(?:%|---|\.\.\.)", re.M
)


class Field(NamedTuple):
    value: Any
    """None, a string, or a list or dict of such values."""
    line: int
    quoted: bool


class FrontMatter(NamedTuple):
    fields: dict[str, Field]
    plain: bool
    """It has no repeated key and no tag, on which parsers disagree."""
    readable: bool = True
    """False past the limits of size and nesting, with an alias, or with a disputable error."""


_UNREADABLE = FrontMatter({}, plain=False, readable=False)


def _libyaml_refuses(text: str, error: Exception) -> bool:
    """Whether every port of libyaml stops at this too. PyYAML has objections of its own."""
    import yaml

    if not (
        hasattr(yaml, "CSafeLoader")
        and isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError)
        and error.problem_mark
        # A host that trims the text first would read an indented first line differently.
        and re.match(r"[\r\n]*\w", text)
        and not _CONTESTED.search(text)
    ):
        return False
    at_end = error.problem_mark.line > text.rstrip("\r\n").count("\n")
    return error.problem in _EVERYDAY_FAULTS or (at_end and error.problem in _UNCLOSED)


def _key(node: Any) -> str:
    """A YAML key as text.

    A key may be a collection. Quoting its parts would double their length at every level.
    """
    parts = getattr(node, "value", node)
    return parts if isinstance(parts, str) else f"[{', '.join(map(_key, parts))}]"


def read_front_matter(text: str, first_line: int) -> FrontMatter | None:
    """The front matter in a text; None if libyaml is sure to find no mapping there.

    `first_line` counts from 0.
    """
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    # The loader in pure Python takes escapes that libyaml refuses.
    depth, plain = 0, loader is not yaml.SafeLoader or "\\" not in text
    try:
        for event in yaml.parse(text[:_MAX_LENGTH], loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            plain = plain and not getattr(event, "tag", None)
            if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent) or len(text) > _MAX_LENGTH:
                return _UNREADABLE
        root = yaml.compose(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        return None if _libyaml_refuses(text, error) else _UNREADABLE
    if not isinstance(root, yaml.MappingNode):
        return None

    def value(node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {_key(key): value(item) for key, item in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [value(item) for item in node.value]
        return None if node.value in _NULLS and not getattr(node, "style", None) else node.value

    fields = {
        _key(key): Field(
            value(item), first_line + key.start_mark.line + 1, bool(getattr(item, "style", None))
        )
        for key, item in root.value
    }
    scalar_keys = all(isinstance(key, yaml.ScalarNode) for key, _ in root.value)
    return FrontMatter(fields, plain and scalar_keys and len(fields) == len(root.value))
