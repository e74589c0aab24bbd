"""What well-known programs do with their arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise


def _names(text: str) -> frozenset[str]:
    return frozenset(x.replace("+", " ") for x in text.split())


SHELLS = _names("sh bash zsh dash ksh ash fish source . eval")
JAVASCRIPT = _names("node nodejs bun deno tsx ts-node")
INTERPRETERS = JAVASCRIPT | _names("python py ruby perl php lua pwsh powershell rscript osascript")
PACKAGE_MANAGERS = _names("npm pnpm yarn bun")
FETCHERS = _names(
    "npx bunx pnpx uvx pnpm+dlx yarn+dlx npm+exec npm+x bun+x pipx+run uv+tool+run "
    "docker+run podman+run"
)
"""They download a package or an image, and run it."""
WRAPPERS = FETCHERS | _names(
    "env sudo doas exec command builtin nohup setsid time timeout gtimeout nice ionice stdbuf "
    "xargs watch parallel caffeinate cmd wsl cross-env dotenv uv+run poetry+run pipenv+run pdm+run "
    "hatch+run pixi+run conda+run bundle+exec pnpm+exec yarn+exec mise+exec mise+x op+run "
    "doppler+run deno+run"
)
"""They run the command that follows their own options."""
RECIPES = {
    "make": "GNUmakefile Makefile",
    "gmake": "GNUmakefile Makefile",
    "just": "justfile .justfile",
    "task": "Taskfile.yml Taskfile.yaml",
    "rake": "Rakefile",
    "nox": "noxfile.py",
    "tox": "tox.ini",
    "pre-commit": ".pre-commit-config.yaml",
    "prek": ".pre-commit-config.yaml",
    "lefthook": "lefthook.yml .lefthook.yml",
    "direnv": ".envrc",
    "mise run": "mise.toml .mise.toml",
    "deno task": "deno.json deno.jsonc",
    "docker compose": "compose.yaml compose.yml docker-compose.yaml docker-compose.yml",
    "docker-compose": "compose.yaml compose.yml docker-compose.yaml docker-compose.yml",
}
"""They run what a file of one of these names says."""
BUILDERS = _names(
    "pytest unittest jest vitest mocha playwright rspec phpunit bats cargo go mvn gradle dotnet "
    "swift mix turbo nx bun+test deno+test node+--test"
)
"""They build or test the project, which is ordinary work and is not covered."""
DATA_TOOLS = _names(
    "cat head tail less wc ls tree stat file du df diff cmp sort uniq cut tr tee paste column "
    "grep egrep fgrep rg ag fd find sed awk gawk jq yq echo printf read test [ [[ true false : "
    "cp mv rm ln mkdir rmdir touch chmod chown mktemp tar zip unzip gzip base64 shasum sha256sum "
    "md5sum date sleep pwd dirname basename realpath readlink which type exit return set shift "
    "git gh glab curl wget open afplay paplay aplay say notify-send terminal-notifier sqlite3 "
    "prettier eslint biome oxlint stylelint markdownlint tsc ruff black isort flake8 mypy pyright "
    "gofmt goimports rustfmt shfmt shellcheck clang-format json.tool py_compile wfgov"
)
"""They read or write the files that they are given, and run none of them."""
_VALUED = {
    "python": "-W -X",
    "env": "-u -C --chdir --unset",
    "sudo": "-u -g",
    "exec": "-a",
    "xargs": "-I -n -P -L -d -a",
    "nice": "-n",
    "timeout": "-s -k",
    "watch": "-n",
    "dotenv": "-e",
    "conda run": "-n -p",
    "bash": "-o -O -euo -eo --rcfile --init-file",
    "pwsh": "-ExecutionPolicy -WindowStyle",
    "powershell": "-ExecutionPolicy -WindowStyle",
    "docker run": "-e -v -p -w -u -l -h -m --env --volume --name --network --net --mount --user "
    "--platform --entrypoint --workdir --publish --label --add-host --pull --cap-add --cap-drop",
}
_USUALLY_VALUED = _names(
    "--package --from --with --spec --python --directory --project --extra --group --env-file "
    "--index --index-url --registry --prefix --cwd --dir --filter --workspace --config --require "
    "--import --loader --preload --tsconfig"
)
_ALSO_VALUED = {"npx": "-p", "bunx": "-p", "uvx": "-p", "uv run": "-p", "node": "-r", "pnpm": "-C"}
_GROUPS = _names("uv npm pnpm yarn bun deno docker podman pipx")
_KNOWN = WRAPPERS | BUILDERS | RECIPES.keys()
_FIXED = re.compile(r"(?:@|==)v?\d+\.\d+\.\d[\w.+-]*$|==\d[\d.]*$|[@#:][0-9a-f]{40,}\b")
_FIXED_IMAGE = re.compile(r"@sha256:|:v?\d+\.\d+[\w.-]*$")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)


def name_of(program: str) -> str:
    """A program's usual name: `python` for `.venv/bin/python3.12`."""
    name = re.split(r"[/\\]", program)[-1].lower().removesuffix(".exe").removesuffix(".cmd")
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*|py", name) else name


def split(words: Sequence[str]) -> tuple[str, list[str]]:
    """A program's name, with its subcommand if that matters, and its other arguments."""
    name, arguments = name_of(words[0]), list(words[1:])
    for start in dict.fromkeys((0, options_end(name, arguments) if name in _GROUPS else 0)):
        for end in (start + 2, start + 1):
            longer = " ".join([name, *arguments[start:end]])
            if longer in _KNOWN:
                return longer, arguments[:start] + arguments[end:]
    return name, arguments


def options_end(name: str, arguments: Sequence[str]) -> int:
    """Where a program's own options end, and what it is to run starts."""
    like = "bash" if name in SHELLS else name.replace("podman", "docker")
    valued = _USUALLY_VALUED.union(_VALUED.get(like, "").split(), [_ALSO_VALUED.get(name)])
    at = 0
    while at < len(arguments):
        word = arguments[at]
        if word == "--":
            return at + 1
        is_setting = ASSIGNMENT.match(word) or re.fullmatch(r"[\d.]+[smh]?|/[a-zA-Z]", word)
        if not (word.startswith("-") or (is_setting and name in WRAPPERS)):
            break
        at += 2 if word in valued else 1
    return min(at, len(arguments))


def values_of(arguments: Sequence[str], *options: str) -> list[str]:
    """What is given as `--option value` or `--option=value`."""
    pairs = [*pairwise(arguments)]
    pairs += [(option, value) for option, _, value in (x.partition("=") for x in arguments)]
    return [value for option, value in pairs if option in options and value]


def floats(name: str, arguments: Sequence[str]) -> bool:
    """Whether a fetcher is told no fixed version of what it runs."""
    end = options_end(name, arguments)
    options, target = arguments[:end], arguments[end : end + 1]
    if name.endswith(("docker run", "podman run")):
        return not all(map(_FIXED_IMAGE.search, target))
    if {"--no-install", "--no", "--offline"}.intersection(options):
        return False
    short = ["-p"] if name in ("npx", "bunx") else []
    packages = values_of(options, "--package", "--from", "--spec", *short) or target
    return not all(_FIXED.search(x) or x.startswith((".", "/")) for x in packages)


def takes_any_command(words: Sequence[str]) -> bool:
    """Whether a command that starts with these words can go on to run anything."""
    words = [x for x in words if x]
    while words and ASSIGNMENT.match(words[0]):
        words = words[1:]
    for _ in words[:]:
        name, arguments = split(words)
        rest = arguments[options_end(name, arguments) :]
        if name in ("find", "awk", "gawk", "ssh", "docker exec"):
            return name == "find" or not rest
        if name in WRAPPERS and rest:
            words = rest
            continue
        only_reports = {"--version", "-V", "--help", "-n", "--check", "-v"}.intersection(arguments)
        runs = name in WRAPPERS | SHELLS | INTERPRETERS or (name in _GROUPS and not arguments)
        return runs and not rest and not only_reports
    return True
