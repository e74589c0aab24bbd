"""Records as JSON."""

from __future__ import annotations

import json
from dataclasses import fields
from typing import Any

from wfgov.support.runners import inert_json

Json = dict[str, Any]


def dumps(data: object, indent: int | None = 2) -> str:
    """A record as JSON, field for field. Plain dicts and lists may hold records too."""
    return inert_json(json.dumps(data, indent=indent, default=_fields))


def _fields(record: Any) -> Json:
    return {field.name: getattr(record, field.name) for field in fields(record)}
