"""The readers that `fuzz_bytes.py` feeds, and the files that it starts from.

Each function imports its reader late, so that atheris can instrument what loads.
"""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from scripts import javascript_programs, rhai_programs

ROOT = Path(__file__).resolve().parents[1]
MAX_LENGTH = 8192
_GENERATED = 60

Reader = Callable[[bytes], object]


def _tree(files: dict[str, bytes]) -> Any:
    from tests.support.memory import MemoryTree

    return MemoryTree(files)


def _rhai_parser() -> Reader:
    from wfgov.formats.source import ParseError
    from wfgov.hosts.grok.script import LIMITS
    from wfgov.lang.rhai.parser import parse

    def read(content: bytes) -> None:
        with suppress(ParseError):
            parse(content.decode(errors="replace"), LIMITS, ["args"])

    return read


def _javascript_lowering() -> Reader:
    from wfgov.formats.source import ParseError
    from wfgov.lang.javascript.lowering import lower
    from wfgov.lang.javascript.parsing import parse
    from wfgov.lang.javascript.syntax import parts

    def read(content: bytes) -> None:
        with suppress(ParseError):
            root = parse(content).root
            body = [x.child_by_field_name("declaration") or x for x in parts(root)]
            lower(root, content, body)

    return read


def _workflow(*places: tuple[str, str]) -> Callable[[], Reader]:
    """A host's analysis, its deciders, and the edit that `tighten` would propose."""

    def load() -> Reader:
        from wfgov.actions.tighten.run import LEVELS
        from wfgov.hosts.base import Fault, View
        from wfgov.hosts.known import HOSTS
        from wfgov.hosts.narrowing import Narrowable, Wanted

        def read(content: bytes) -> None:
            for name, path in places:
                host, view = HOSTS[name], View(_tree({path: content}))
                found = host.analyse(view, path, content)
                if isinstance(found, Fault):
                    continue
                if found.decided:
                    found.decided()
                grants = found.permissions.grants
                wanted = [Wanted(x, LEVELS["read-only"]) for x in grants if x.agent_types]
                if wanted and found.permissions.complete and isinstance(host, Narrowable):
                    host.narrower().narrow(view, path, content, grants, wanted)

        return read

    return load


def _definition() -> Reader:
    from wfgov.hosts.claude import definition as claude
    from wfgov.hosts.grok import definition as grok

    return lambda x: (grok.read_definition(x), grok.read_role(x), claude.read_definition(x))


def _setup(*paths: str) -> Callable[[], Reader]:
    """The same bytes at each path, as the set-up of a repository that had none."""

    def load() -> Reader:
        from wfgov.hosts.setup.reading import read_setup
        from wfgov.model.setup.diff import compare_setups

        empty = read_setup(_tree({}))
        return lambda x: compare_setups(empty, read_setup(_tree(dict.fromkeys(paths, x))))

    return load


def _command() -> Reader:
    from wfgov.hosts.setup.reading import read_setup
    from wfgov.model.quoting import masked_line
    from wfgov.workflows.mentions import mentioned

    def read(content: bytes) -> None:
        text = content.decode(errors="replace")
        commands = [text, "sh run.sh", "node run.js", "python run.py"]
        hooks = [{"type": "command", "command": x} for x in commands]
        settings = {
            "hooks": {"Stop": [{"hooks": hooks}]},
            "permissions": {"allow": [f"Bash({text})"]},
        }
        files = dict.fromkeys(("run.sh", "run.js", "run.py"), content)
        read_setup(_tree(files | {".claude/settings.json": json.dumps(settings).encode()}))
        masked_line(text, shell=True)
        mentioned([text], "")

    return read


def _bundle() -> Reader:
    from wfgov.attest import bundles, statements

    def read(content: bytes) -> None:
        # No mutation gets through base64, so each input also serves as a payload.
        for whole in (content, bundles.key_bundle(content, b"", "key")):
            found = bundles.read_bundle("", whole)
            kinds = statements.predicate_classes().values()
            for kind in kinds if isinstance(found, bundles.Bundle) else ():
                statements.decode(found.payload, kind)

    return read


def _ssh() -> Reader:
    from base64 import b64encode

    from wfgov.attest import sshsig
    from wfgov.attest.keys import UnusableKeyError, parse_public_key

    def read(content: bytes) -> None:
        armoured = b"-----BEGIN SSH SIGNATURE-----\n%b\n-----END SSH SIGNATURE-----\n"
        armoured %= b64encode(content)
        try:
            blob = sshsig.parse(armoured).key
        except ValueError:
            return
        kind = blob[4 : 4 + int.from_bytes(blob[:4])].decode(errors="replace")
        with suppress(UnusableKeyError):
            sshsig.verifies(parse_public_key(f"{kind} {b64encode(blob).decode()}"), armoured, b"")

    return read


def _policy() -> Reader:
    from wfgov.policy.parse import parse_policy

    return lambda content: parse_policy(content, None, ())


def _code_owners() -> Reader:
    from wfgov.project.forges.owners import owners_of
    from wfgov.support.errors import WfgovError

    def read(content: bytes) -> None:
        for environment in ({}, {"GITLAB_CI": "true"}):
            with suppress(WfgovError):
                owners_of(_tree({"CODEOWNERS": content}), ".claude/workflows/a.js", environment)

    return read


def _audit_result() -> Reader:
    from wfgov.actions.audit.stored import result_of
    from wfgov.support.errors import WfgovError

    def read(content: bytes) -> None:
        with suppress(WfgovError):
            result_of(content, "a line")

    return read


class Target(NamedTuple):
    load: Callable[[], Reader]
    ending: str
    """How the names of its seeds end."""
    examples: tuple[str, ...] = ()
    """Seeds for what the fixtures lack."""


_JSON_SETUP = (
    ".claude/settings.json",
    ".mcp.json",
    ".grok/hooks/a.json",
    ".claude-plugin/marketplace.json",
    "kit/.claude-plugin/plugin.json",
    "kit/hooks/hooks.json",
)
_SKILL = "---\nallowed-tools: Bash(git:*)\nhooks:\n  Stop:\n    - hooks: []\n---\n!`git log`\n"
_CONFIG = '[mcp_servers.a]\ncommand = "npx"\nargs = ["-y", "a@1"]\n[permission]\nallow = ["Bash"]\n'
_COMMAND = 'cd "$(dirname "$0")" && A=${B:-c} npx -y a@1 | sh; if [ -f a ]; then . ./b; fi <<E\nE\n'
_OWNERS = "* @a\n/.claude/**/*.js @b/c d@e.f\n^[Docs][2] @g\n!a\\ b[c]?\n"

TARGETS = {
    "rhai-parser": Target(_rhai_parser, ".rhai"),
    "rhai": Target(_workflow(("grok", ".grok/workflows/a.rhai")), ".rhai"),
    "javascript-lowering": Target(_javascript_lowering, ".js"),
    "javascript": Target(_workflow(("claude", ".claude/workflows/a.js")), ".js"),
    "flow": Target(
        _workflow(
            ("taskflow", ".pi/taskflows/a.json"), ("ruflo", ".claude-flow/teams/a/team.json")
        ),
        ".json",
    ),
    "definition": Target(_definition, ".md"),
    "setup-json": Target(_setup(*_JSON_SETUP), ".json"),
    "setup-toml": Target(_setup(".grok/config.toml", ".grok/sandbox.toml"), ".toml", (_CONFIG,)),
    "setup-markdown": Target(
        _setup(".claude/skills/a/SKILL.md", ".claude/agents/a.md", ".grok/agents/a.md"),
        ".md",
        (_SKILL,),
    ),
    "command": Target(_command, ".sh", (_COMMAND,)),
    "bundle": Target(_bundle, ".sigstore.json"),
    "ssh-signature": Target(_ssh, ".sigstore.json"),
    "policy": Target(_policy, ".toml"),
    "code-owners": Target(_code_owners, "CODEOWNERS", (_OWNERS,)),
    "audit-result": Target(_audit_result, "fleet.jsonl"),
}


def _embedded(value: Any, suffix: str) -> Iterator[str]:
    """The files that recorded cases hold, under their names or as a case's script."""
    keys = (suffix, "src", "script") if suffix == ".rhai" else suffix
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if str(key).endswith(keys):
            yield item if isinstance(item, str) else json.dumps(item)
        elif isinstance(item, dict | list):
            yield from _embedded(item, suffix)


def _ssh_signatures(bundles: list[bytes]) -> Iterator[bytes]:
    """Without their armour, since no mutation gets through base64."""
    for bundle in bundles:
        armoured = b64decode(json.loads(bundle)["dsseEnvelope"]["signatures"][0]["sig"])
        if armoured.startswith(b"-----"):
            yield b64decode(armoured.split(b"-----")[2])


def seeds(target: str, more: list[Path]) -> list[bytes]:
    _, ending, examples = TARGETS[target]
    files = (x for folder in (ROOT / "fixtures", *more) for x in folder.rglob(f"*{ending}"))
    found = [file.read_bytes() for file in files if file.is_file()]
    if target == "ssh-signature":
        return [*_ssh_signatures(found)]
    if target == "bundle":
        found += [b64decode(json.loads(x)["dsseEnvelope"]["payload"]) for x in found]
    if target == "audit-result":
        found = [line for content in found for line in content.splitlines()]
    for file in ROOT.glob("fixtures/*/*.json"):
        found += (x.encode() for x in _embedded(json.loads(file.read_bytes()), ending))
    if ending == ".rhai":
        found += [rhai_programs.program(seed)[0].encode() for seed in range(_GENERATED)]
    if ending == ".js":
        found += [javascript_programs.program(seed).encode() for seed in range(_GENERATED)]
    found += (x.encode() for x in examples)
    return sorted({content for content in found if len(content) <= MAX_LENGTH})
