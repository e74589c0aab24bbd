"""Holds what a stand-in was asked, and what it answered, against a forge's OpenAPI description.

An answer may leave fields out. Each one that it has must be described, with that type.
"""

import json
import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import jsonschema
import yaml

VARIABLES = {"github": "WFGOV_TEST_GITHUB_OPENAPI", "gitlab": "WFGOV_TEST_GITLAB_OPENAPI"}


@cache
def description(forge):
    """None if its variable names no file."""
    file = os.environ.get(VARIABLES[forge])
    if not file:
        return None
    text = Path(file).read_bytes()
    if forge == "github":
        return Description(json.loads(text), "")
    # Some of its examples are no valid dates or numbers, so every value is read as a string.
    return Description(_mended(yaml.load(text, yaml.CBaseLoader)), "/api/v4")


def _mended(gitlab):
    """GitLab's openapi_v2.yaml, where its generator contradicts GitLab's own manual."""
    types = gitlab["definitions"]
    approvals = types["API_Entities_MergeRequestApprovals"]["properties"]
    path = "/api/v4/projects/{id}/merge_requests/{merge_request_iid}/reviewers"
    reviewers = gitlab["paths"][path]["get"]["responses"]["200"]
    for holder, key in ((approvals, "approved_by"), (reviewers, "schema")):
        if "$ref" in holder[key]:
            holder[key] = {"type": "array", "items": holder[key]}
    types["API_Entities_Member"]["properties"]["access_level"] = {"type": "integer"}
    # It takes a project's path there too, as everywhere.
    gitlab["paths"][path.replace("reviewers", "approvals")]["get"]["parameters"][0]["type"] = (
        "string"
    )
    return gitlab


class Description:
    def __init__(self, document, prefix):
        self._document, self._prefix = document, prefix
        self._operations = [
            (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(path))), item["get"])
            for path, item in document["paths"].items()
            if "get" in item and re.match(f"{prefix}/(repos|orgs|projects|groups)/", path)
        ]

    def check(self, target, status, answer):
        """`target` is the path below the API's address, with the query."""
        url = urlsplit(target)
        found = [
            (match, operation)
            for pattern, operation in self._operations
            if (match := pattern.fullmatch(self._prefix + url.path))
        ]
        assert found, f"GET {url.path} is not described"
        match, operation = min(found, key=lambda x: len(x[0].groups()))
        known = {(x["in"], x["name"]): x for x in map(self._resolved, operation["parameters"])}
        given = {("path", name): unquote(value) for name, value in match.groupdict().items()}
        given |= {("query", name): value for name, value in parse_qsl(url.query)}
        for key, value in given.items():
            assert key in known, f"{url.path} takes no {key}"
            kind = self._resolved(known[key].get("schema", known[key])).get("type")
            assert kind != "integer" or value.isdigit(), f"{key} of {url.path} is a number"
        if status == 200:
            response = self._resolved(operation["responses"]["200"])
            schema = response.get("schema") or response["content"]["application/json"]["schema"]
            jsonschema.Draft4Validator(self._closed(schema, answer)).validate(answer)

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        found = self._document
        for key in node["$ref"].split("/")[1:]:
            found = found[key]
        return self._resolved(found)

    def _closed(self, schema, value):
        """A JSON schema that allows no other fields. It goes only as deep as the value does."""
        schema = self._resolved(schema)
        if "anyOf" in schema:
            return {"anyOf": [self._closed(each, value) for each in schema["anyOf"]]}
        closed = {"type": [schema["type"], *["null"] * bool(schema.get("nullable"))]}
        if "enum" in schema:
            closed["enum"] = schema["enum"]
        if isinstance(value, dict):
            fields = schema.get("properties", {})
            closed["properties"] = {
                key: self._closed(fields[key], value[key]) for key in value.keys() & fields.keys()
            }
            closed["additionalProperties"] = False
        elif isinstance(value, list) and value and "items" in schema:
            closed["items"] = [self._closed(schema["items"], item) for item in value]
        return closed
