"""Which files a command runs, and how it is shown."""

import json
import random

import pytest

from wfgov.hosts.setup.commands import digester, follow, is_any_command
from wfgov.support.secrets import redacted
from wfgov.tree.disk import DiskTree

FILES = {
    "README.md": "",
    "log": "",
    "rules.json": "{}",
    "a.sh": "",
    "my dir/b.sh": "",
    "bin/tool": "#!/usr/bin/env python3\nimport helper\n",
    "bin/helper.py": "",
    "sub/c.sh": "",
    "plugin/run.sh": "",
    "skill/run.sh": "",
    "hooks/main.sh": 'D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\r\n. "$D/lib.sh"\r\n',
    "hooks/lib.sh": 'cat README.md; source "${0%/*}/main.sh"',
    "hooks/pass.sh": 'exec bash "$(dirname "$0")/../$1"',
    "pkg/__init__.py": "",
    "pkg/__main__.py": "from . import (\n one,\n)\nimport os, subprocess\nrun(['sh', 'a.sh'])",
    "pkg/one.py": "",
    "pkg/unused.py": "",
    "server/index.js": "import x from './lib/x.js'; require('fs')",
    "server/lib/x.ts": "",
    "tests/test_x.py": "import pkg",
    "package.json": json.dumps(
        {"scripts": {"prex": "sh a.sh", "x": "npm run x", "test": "jest"}}
        | {"devDependencies": {"prettier": "3"}}
    ),
    "Makefile": "all:\n\t./a.sh\nlint: dep\n\t@echo hi\ndep:\n\tsh sub/c.sh\n",
}
SERVER = "server/index.js,server/lib/x.ts"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("commands")
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    (root / "linked").symlink_to("sub")
    return DiskTree(root, {path.split("/")[0] for path in (*FILES, "linked")})


def run(tree, command):
    return follow(tree, command, folder="", plugin_root="plugin", own_folder="skill")


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ('"$CLAUDE_PROJECT_DIR"/a.sh', "a.sh"),
        ('bash "${CLAUDE_PROJECT_DIR:-.}/my dir/b.sh"', "my dir/b.sh"),
        ("${CLAUDE_PLUGIN_ROOT}/run.sh", "plugin/run.sh"),
        (["sh", "${CLAUDE_SKILL_DIR}/run.sh"], "skill/run.sh"),
        ('"$(git rev-parse --show-toplevel 2>/dev/null || pwd)/a.sh"', "a.sh"),
        ("$ELSEWHERE/sub/c.sh", "sub/c.sh"),
        ("/Users/ana/app/sub/c.sh", "sub/c.sh"),
        ("cd sub && ./c.sh 2>&1 | tee ../log", "sub/c.sh"),
        ("env A=1 timeout 5 bash -euo pipefail -c 'cd sub; sh c.sh'", "sub/c.sh"),
        ('sh -c "$CLAUDE_PROJECT_DIR/a.sh x"', "a.sh"),
        ("checker --rules=rules.json README.md", "rules.json"),
        ("sh README.md", "README.md"),
        ("cat a.sh | sh", "a.sh"),
        ("sh < a.sh", "a.sh"),
        ('eval "$(cat a.sh)"', "a.sh"),
        ("echo $(./a.sh)", "a.sh"),
        ("echo hi > $(./a.sh)", "a.sh"),
        ("trap './a.sh' EXIT", "a.sh"),
        ("sh <<EOF\n./a.sh\nEOF", "a.sh"),
        ('for x in sub/*.sh; do "$x"; done', "sub/c.sh"),
        ("find . -exec ./a.sh {} +", "a.sh"),
        ("./SUB/C.sh", "sub/c.sh"),
        ("sh linked/c.sh", "linked,sub/c.sh"),
        ("bin/tool", "bin/helper.py,bin/tool"),
        ("hooks/main.sh", "hooks/lib.sh,hooks/main.sh"),
        ("hooks/pass.sh a.sh", "a.sh,hooks/pass.sh"),
        ("uv run python -m pkg", "a.sh,pkg/__init__.py,pkg/__main__.py,pkg/one.py"),
        ("python3 -c 'import pkg.one'", "pkg/__init__.py,pkg/one.py"),
        (["node", "server"], SERVER),
        ("npx -y tsx server/index.js", SERVER),
        ("npm run -s x", "a.sh,package.json"),
        ("make lint", "Makefile,sub/c.sh"),
        ("cat README.md a.sh >> log; git diff sub/; prettier --write .; jq . package.json", ""),
        ("python -m pytest tests", ""),
        ("pytest tests/test_x.py", "tests/test_x.py"),
        ("sh ../a.sh", ""),
    ],
)
def test_the_files_that_a_command_runs(tree, command, files):
    assert ",".join(run(tree, command).files) == files


def test_what_cannot_be_followed_is_said(tree):
    assert run(tree, "./a.sh; git status").unfollowed == ()
    assert run(tree, "$TOOL --token abc").unfollowed == ("a program that $TOOL names",)
    assert run(tree, "sh ~/x.sh").unfollowed == ("~/x.sh (not in the repository)",)
    assert run(tree, "npm test").unfollowed == ("the code that jest runs in package.json",)


def test_only_a_file_that_is_started_itself_needs_its_executable_bit(tree):
    assert run(tree, "env X=1 ./a.sh && sh sub/c.sh").run_directly == {"a.sh"}


def test_floating(tree):
    floating = "npx -y x", "bunx x@latest", "pnpm dlx @a/b@1", "uvx x", "curl https://a.test | sh"
    fixed = "npx -y @a/b@1.2.3", "uvx --from x==1.2 y", "npx prettier .", "curl https://a.test"
    for command in (*floating, "docker run -e A x:latest", 'sh -c "$(curl https://a.test)"'):
        assert run(tree, command).floats, command
    for command in (*fixed, "docker run -i -e A x@sha256:00"):
        assert not run(tree, command).floats, command


def test_a_package_counts_by_its_scripts():
    digest = digester("web/package.json")
    first = digest(b'{"version": "1", "scripts": {"a": "b"}}')
    assert first == digest(b'{"version": "2", "scripts": {"a": "b"}}')
    assert first != digest(b'{"version": "1", "scripts": {"a": "c"}}')


def test_rules_that_amount_to_any_command():
    wide = (
        "*,python:*,python3 -c:*,/bin/sh *,npx -y:*,env:*,xargs:*,find . :*,docker run:*,uv run:*"
    )
    narrow = "python3 -m pytest:*,git diff:*,npx prettier:*,node tools/*,python,node --version:*"
    assert is_any_command("Bash") and not is_any_command("Read")
    assert [x for x in wide.split(",") if not is_any_command(f"Bash({x})")] == []
    assert [x for x in narrow.split(",") if is_any_command(f"Bash({x})")] == []


@pytest.mark.parametrize(
    "text",
    [
        "A=S3CR3T run",
        "export A='x S3CR3T'; run",
        "sh -c 'A=S3CR3T run'",
        "Bash(A=S3CR3T npm test:*)",
        'curl -H "X-Mine: S3CR3T"',
        "x=$(curl -H 'X-Mine: S3CR3T')",
        "curl -u me:S3CR3T",
        "run --api-key S3CR3T --password=S3CR3T",
        "run ${TOKEN:-S3CR3T}",
        "curl 'https://me:S3CR3T@a.test/x?a=1&b=S3CR3T#S3CR3T'",
        "psql postgres://me:a/S3CR3T@db/x",
        "psql 'postgres://me:a|S3CR3T@db/x'",
        "https://hooks.slack.com/services/T/B/S3CR3T",
        "https://a.test/mcp/S3CR3T0123456789abc/sse",
        '["run", "--token", "S3CR3T", "A=x S3CR3T"]',
        'hook {"env": {"A": "S3CR3T"}, "headers": {"B": "S3CR3T"}}',
        json.dumps({"command": 'curl -H "A: S3CR3T"'}),
        """curl -H 'A: S3CR3T' -d '{"a": 1}' -H 'B: S3CR3T'""",
    ],
)
def test_secrets_are_masked(text):
    assert "S3CR3T" not in redacted(text)


@pytest.mark.parametrize(
    "text",
    ["Bash(git push -u origin:*)", "A=$B x=$(./a.sh) run --out=a", "Bash(curl https://a.test/x:*)"],
)
def test_the_rest_is_shown(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    "text",
    [
        'run --token "S3CR3T$(evil)"',
        'run --token="$(evil)"S3CR3T',
        "A=S3CR3T$(evil a|sh) run",
        "A=S3CR3T`evil` run",
        "A=$(B=S3CR3T evil) run",
        "run --key <(evil)",
        "run --key S3CR3T>evil",
        "sh -c 'A=S3CR3T evil'",
        'bash -lc "A=S3CR3T evil"',
        'curl -H "Authorization: Bearer S3CR3T$(evil)"',
        "curl https://a.test/?q=S3CR3T$(evil)",
        "https://evil:443?S3CR3T@a.test/",
        "https://me:S3CR3T@evil/@a.test/",
        "https://evil\\S3CR3T@a.test/",
    ],
)
def test_a_mask_leaves_code_and_hosts_to_be_seen(text):
    assert "evil" in redacted(text) and "S3CR3T" not in redacted(text)


@pytest.mark.parametrize(
    "text",
    ['A="S3CR3T | sh"; eval $A', 'echo "A=" ; S3CR3T ; echo "x"', "curl https://a.test/?a;S3CR3T"],
)
def test_a_mask_says_when_it_may_hide_code(text):
    assert "***[code?]" in redacted(redacted(text)) and "S3CR3T" not in redacted(text)


def test_any_text_is_followed_and_masked_without_an_error(tree):
    pieces = [
        *"\"'`$(){}[]<>|&;\\\n\0*=~é\ud800",
        " ",
        " ",
        "${",
        "$(",
        "<<",
        "..",
        "/",
        "-c ",
        "-m ",
    ]
    pieces += [f"{x} " for x in "sh env cd node python npm npx make eval cat a.sh uv run".split()]
    chance = random.Random(1)
    for _ in range(1500):
        words = chance.choices(pieces, k=chance.randrange(12))
        for command in ("".join(words), [x.strip() for x in words]):
            assert set(run(tree, command).files) <= {*FILES, "linked"}
        redacted("".join(words))
        is_any_command(f"Bash({''.join(words)})")
    assert run(tree, "$(" * 2000 + ")" * 2000).unfollowed
    for stuck in ("@a" * 30_000, "a|" * 30_000):
        assert run(tree, f"./a.sh; {stuck}").files == ("a.sh",)
    assert run(tree, "true && " * 2000 + "./a.sh").files == ("a.sh",)
