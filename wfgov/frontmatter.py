"""Reads YAML front matter as it is written, leaving the meaning of each value to a host."""

from __future__ import annotations

from typing import Any, NamedTuple

_MAX_DEPTH = 64
_MAX_LENGTH = 1 << 18
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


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
    """False past the limits of size and nesting, and where it has an alias."""


def read_front_matter(text: str, first_line: int) -> FrontMatter | None:
    """None if the text is not a YAML mapping. `first_line` counts from 0."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    depth, plain = 0, True
    try:
        for event in yaml.parse(text[:_MAX_LENGTH], loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            plain = plain and not getattr(event, "tag", None)
            if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent) or len(text) > _MAX_LENGTH:
                return FrontMatter({}, plain=False, readable=False)
        root = yaml.compose(text, loader)
    except yaml.YAMLError:
        return None
    if not isinstance(root, yaml.MappingNode):
        return None

    def value(node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {str(value(key)): value(item) for key, item in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [value(item) for item in node.value]
        return None if node.value in _NULLS and not getattr(node, "style", None) else node.value

    fields = {
        str(value(key)): Field(
            value(item), first_line + key.start_mark.line + 1, bool(getattr(item, "style", None))
        )
        for key, item in root.value
    }
    scalar_keys = all(isinstance(key, yaml.ScalarNode) for key, _ in root.value)
    return FrontMatter(fields, plain and scalar_keys and len(fields) == len(root.value))
