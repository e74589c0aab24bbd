"""Records as JSON."""

from __future__ import annotations

import json
from dataclasses import fields
from typing import Any

from wfgov.support.runners import inert_json

Json = dict[str, Any]


def dumps(data: object, indent: int | None = 2) -> str:
    """A record as JSON, field for field. Plain dicts and lists may hold records too."""
    return inert_json(json.dumps(data, indent=indent, default=fields_of))


def fields_of(record: Any) -> Json:
    """A record's fields by their names in JSON. One that Python cannot spell has an alias."""
    return {x.metadata.get("alias", x.name): getattr(record, x.name) for x in fields(record)}
