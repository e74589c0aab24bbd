"""Walks shell commands without running them, and hands the files that they run to `Files`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import partial

from wfgov.formats import shell
from wfgov.formats.shell import Command, Output, Step, Subshell, Variable, Word
from wfgov.hosts.setup.commands import imports, packages, programs, recipes
from wfgov.hosts.setup.commands.files import ROOT, UNKNOWN, Files, absolute
from wfgov.hosts.setup.commands.words import CONTENT, Words, joined
from wfgov.tree import upwards

_MAX_DEPTH = 12
_MAX_FOLDERS = 32
_PROSE_OR_RECORD = re.compile(
    r"\.(md|mdx|markdown|txt|rst|adoc|log|jsonl|csv|tsv|lock|db|sqlite3?|png|jpg|svg|wav|mp3)$"
    r"|(^|/)(readme|license|changelog|version)$",
    re.I,
)
_PLACEHOLDER = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")
_MOVING = "--directory --project --prefix --cwd --dir --chdir -C".split()
_LOADED_FROM = ("BASH_ENV", "ENV", "NODE_OPTIONS", "PYTHONSTARTUP")


def with_placeholders(text: str) -> Word:
    first, *rest = _PLACEHOLDER.split(text)
    parts: list[str | Variable] = [first]
    for name, default, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        parts += [Variable(name, None if default is None else (default,)), after]
    return tuple(parts)


class Shell(Words):
    def __init__(
        self,
        files: Files,
        variables: dict[str, list[str]],
        folders: list[str],
        script: str = "",
        depth: int = 0,
    ) -> None:
        """`script` is the file that is being read; empty for the command itself."""
        super().__init__(files, variables, folders)
        self._script, self._depth = script, depth

    def _child(self, script: str = "") -> Shell:
        depth = 0 if script else self._depth + 1
        return Shell(self.files, dict(self.variables), self.folders, script or self._script, depth)

    def _give_up(self, what: str) -> None:
        self.files.give_up(f"{what} in {self._script}" if self._script else what)

    def run_text(self, text: str) -> None:
        for source in re.findall(f"{CONTENT}([^{CONTENT}{UNKNOWN}]*)", text):
            self._run_source(source, "sh")
        if CONTENT not in text and text.strip() == UNKNOWN:
            self._give_up("code that another command prints")
            return
        # The grammar knows no control characters.
        parsed = shell.parse(re.sub(f"{CONTENT}|{UNKNOWN}", "${_}", text).replace(ROOT, "${_ROOT}"))
        self.variables["_ROOT"] = [ROOT]
        self._run_steps(parsed.steps)
        if not parsed.whole:
            self._give_up("shell code that does not parse")
            self._take_on_doubt(re.findall(r"[\w./-]+", re.sub(r"\$\{?\w+\}?\"?/", "", text)))

    def run_arguments(self, arguments: Sequence[str]) -> None:
        """Run a program with no shell. A host fills in only `${NAME}` and `${NAME:-default}`."""
        self._run_steps(
            [Command(" ".join(arguments[:1]), tuple(map(with_placeholders, arguments)))]
        )

    def _run_steps(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Subshell):
                self._run_apart(step.steps)
                continue
            for word in (*step.words, *(value for _, value in step.assigned)):
                self._run_substitutions(word)
            for name, value in step.assigned:
                self._set(name, self.values(value))
            for words in self.argument_lists(step.words):
                self._run(words, step)

    def _run_apart(self, steps: Sequence[Step]) -> None:
        Shell(self.files, self.variables, self.folders, self._script, self._depth)._run_steps(steps)

    def _run_substitutions(self, word: Word) -> None:
        for part in word:
            if isinstance(part, Output):
                self._run_apart(part.steps)
            elif isinstance(part, Variable) and part.fallback:
                self._run_substitutions(part.fallback)

    def _set(self, name: str, values: list[str]) -> None:
        self.assign(name, values)
        if name in _LOADED_FROM:
            self._take_on_doubt([word for value in values for word in value.split()])

    def _run(self, words: list[str], command: Command) -> None:
        if not words or not words[0] or not self.files.may_go_on():
            return
        if self._depth > _MAX_DEPTH:
            self._give_up("commands that are nested too deeply")
            return
        name, arguments = programs.split(words)
        is_own = self._start(words[0], words[1:])
        if name in ("cd", "pushd"):
            self._move([x for x in arguments if not x.startswith("-")])
        elif name == "trap" and arguments:
            self._child().run_text(arguments[0])
        elif name in programs.DATA_TOOLS:
            self._data_tool(name, arguments, command)
        elif name in programs.WRAPPERS:
            self._child()._wrapper(name, arguments, command)
        elif name in programs.BUILDERS:
            self._give_up(f"the code that {name} runs")
            self._take_on_doubt(arguments, and_imports=False)
        elif name in programs.RECIPES:
            self._child()._recipe(name, arguments)
        elif name in programs.SHELLS | programs.INTERPRETERS | programs.PACKAGE_MANAGERS:
            if name in programs.PACKAGE_MANAGERS:
                self._child()._package_script(name, arguments, command)
            if name not in programs.PACKAGE_MANAGERS or name in programs.INTERPRETERS:
                self._interpreter(name, arguments, command)
        else:
            if not is_own and re.search(f"[/{UNKNOWN}]", words[0]):
                self._not_found(words[0], command)
            self._take_on_doubt(arguments)

    def _not_found(self, word: str, command: Command) -> None:
        if word.startswith(("/usr/", "/bin/", "/opt/homebrew/")):
            return
        if UNKNOWN not in word:
            is_inside = not word.startswith(("/", "~")) or word.startswith(ROOT)
            why = "missing, or ignored by git" if is_inside else "not in the repository"
            self._give_up(f"{word} ({why})")
            return
        # Its arguments could be secrets, so only its variables are named.
        names = [x.name for each in command.words[:2] for x in each if isinstance(x, Variable)]
        known = [f"${x}" for x in names if x != "_"]
        self._give_up(f"a program that {known[0] if known else 'another command'} names")

    def _move(self, paths: list[str]) -> None:
        # A `cd` may fail or be skipped, so the earlier folders stay.
        folders = self.bounded([*joined(self.folders, paths), *self.folders])
        if len(folders) > _MAX_FOLDERS:
            self._give_up("some of the folders that cd leads to")
            folders = sorted(folders, key=len)[:_MAX_FOLDERS]
        self.folders = folders

    def _start(self, program: str, arguments: list[str]) -> bool:
        """Run a program if it is a file of the repository."""
        folders = self.folders
        if not re.search(r"[/\\]", program):
            listed = [x for value in self.variables.get("PATH", ()) for x in value.split(":")]
            folders = joined(folders, [x for x in listed if UNKNOWN not in x])
            # Windows, and Grok for a hook, look in the folder itself.
            folders += self.folders if imports.language_of(program) else []
        found = [self._load(x, None, arguments) for x in self.files.named(program, folders)]
        self.files.run_directly.update(filter(None, found))
        return any(found)

    def _load(self, path: str, language: str | None, arguments: Sequence[str] = ()) -> str | None:
        """Cover a file of code, and then what that loads. Gives its real path."""
        real = self.files.cover(path)
        if real:
            child = self._child(real)
            own = dict.fromkeys([absolute(path), absolute(real)])
            child.variables |= {"0": [*own], "BASH_SOURCE": [*own]}
            if arguments:
                child.variables |= {str(at): [x] for at, x in enumerate(arguments[:9], 1)}
                child.variables["@"] = child.bounded([*arguments])
            how = language, tuple(x for x in arguments if UNKNOWN not in x)
            self.files.read_later(real, how, partial(child._read, language))
        return real

    def _read(self, language: str | None, text: str) -> None:
        language = language or imports.language_of(self._script) or imports.language_in(text)
        if language == "sh":
            self.run_text(text)
        elif language and not self._script.endswith(".json"):
            self._run_code(text, language, [posixpath.dirname(self._script)])

    def _run_code(self, text: str, language: str, homes: list[str]) -> None:
        """Follow code in a language other than the shell's, which lies in one of `homes`."""
        for home in homes:
            for path in imports.imported(self.files, text, language, home, self._python_roots()):
                self._load(path, None)
            near = [*self.folders, *map(absolute, upwards(home))]
            for word in imports.started(text):
                for path in self.files.named(word.lstrip("/"), near):
                    self._load(path, None)

    def _python_roots(self) -> list[str]:
        listed = [x for value in self.variables.get("PYTHONPATH", ()) for x in value.split(":")]
        return [x for word in (".", "src", *listed) for x in self.files.named(word, self.folders)]

    def _take_on_doubt(self, arguments: Sequence[str], and_imports: bool = True) -> None:
        """Cover the files among the arguments of a program that may run or obey them."""
        for argument in dict.fromkeys(arguments):
            word = argument.partition("=")[2] if argument.startswith("-") else argument
            is_code = imports.language_of(word)
            # Scripts hand many files of data to their own functions.
            if _PROSE_OR_RECORD.search(word) or "*" in word or (self._script and not is_code):
                continue
            for path in self.files.named(word, self.folders) if word else ():
                if is_code and and_imports:
                    self._load(path, None)
                elif self.files.tree.kind(path) != "submodule":
                    self.files.cover(path)

    def _data_tool(self, name: str, arguments: list[str], command: Command) -> None:
        if name in ("awk", "gawk", "sed", "jq"):
            for word in programs.values_of(arguments, "-f", "--file", "--from-file"):
                self._run_source(word, "other")
        # A linter's configuration may be a program.
        configs = programs.values_of(arguments, "--config", "--plugin")
        self._take_on_doubt([x for x in configs if imports.language_of(x)])
        for at, word in enumerate(arguments):
            if word in ("-exec", "-execdir", "--exec"):
                self._child()._run(arguments[at + 1 :], command)

    def _wrapper(self, name: str, arguments: list[str], command: Command) -> None:
        end = programs.options_end(name, arguments)
        options, rest = arguments[:end], arguments[end:]
        if name == "command" and options:
            return  # It only looks a program up.
        self._move(programs.values_of(options, *_MOVING))
        for found in filter(None, map(programs.ASSIGNMENT.match, options)):
            self._set(found[1], [found[2]])
        self._take_on_doubt(options)
        if name in programs.FETCHERS and rest:
            is_local = not {"-y", "--yes"}.intersection(options) and packages.is_installed(
                self.files, self.folders, rest[0]
            )
            self.files.floats |= programs.floats(name, arguments) and not is_local
            rest = [re.sub(r"(?<=.)(@|==).*", "", rest[0]), *rest[1:]]
            if name.endswith(("docker run", "podman run")):
                mounts = programs.values_of(options, "-v", "--volume")
                self._take_on_doubt([*rest[1:], *(x.partition(":")[0] for x in mounts)])
                return
            if not name.startswith(("uv", "pipx")):
                packages.cover_sources(self.files, self.folders, rest[0])
            if re.match(r"@?\w[\w.-]*/", rest[0]):
                rest[0] = "package"
        if name == "uv run" and {"-m", "--module"}.intersection(options):
            rest = ["python", "-m", *rest]
        elif rest and name.endswith(" run") and imports.language_of(rest[0]) in ("python", "node"):
            rest = [imports.language_of(rest[0]) or "", *rest]
        if len(rest) == 1 and " " in rest[0]:
            self.run_text(rest[0])
        self._run(rest, command)
        if "--" in rest:
            self._run(rest[rest.index("--") + 1 :], command)

    def _package_script(self, name: str, arguments: list[str], command: Command) -> None:
        self._move(programs.values_of(arguments, *_MOVING))
        words = arguments[programs.options_end(name, arguments) :]
        if is_explicit := words[:1] in (["run"], ["run-script"]):
            words = words[1 + programs.options_end(name, words[1:]) :]
        script = words[0] if words else "install"
        if {"-w", "--workspace", "--workspaces", "--filter", "-r"}.intersection(arguments):
            self._give_up(f"the workspaces' scripts for {name} {script}")
        if imports.language_of(script):
            self._take_on_doubt(words)
            return
        names = {"t": ["test"], "ci": ["install", "prepare"], "install": ["install", "prepare"]}
        keys = [x + y for y in names.get(script, [script]) for x in ("pre", "", "post")]
        for path, package in packages.nearest(self.files, self.folders):
            scripts = package.get("scripts")
            lines = [scripts.get(key) for key in keys] if isinstance(scripts, dict) else []
            if (any(lines) or is_explicit or script in ("test", "start")) and self.files.cover(
                path
            ):
                child = self._child(path)
                child.folders = [absolute(posixpath.dirname(path))]
                text = "\n".join(x for x in lines if isinstance(x, str))
                self.files.read_later(path, script, partial(child._run_instead, text))
        if name != "npm":
            self._run(words, command)  # The others also run an installed program by its name.

    def _run_instead(self, text: str, _whole_file: str) -> None:
        self.run_text(text)

    def _recipe(self, name: str, arguments: list[str]) -> None:
        self._move(programs.values_of(arguments, *_MOVING))
        given = programs.values_of(arguments, "-f", "--file", "--justfile", "--config")
        for word in given or programs.RECIPES[name].split():
            for path in self.files.named(word, self.folders):
                if real := self.files.cover(path):
                    child = self._child(real)
                    self.files.read_later(real, tuple(arguments), partial(child._rules, arguments))
        self._give_up(f"all that {name} goes on to run")

    def _rules(self, targets: list[str], text: str) -> None:
        included, lines = recipes.needed(text, targets)
        for path in (x for word in included for x in self.files.named(word, self.folders)):
            if not _PROSE_OR_RECORD.search(path) and (real := self.files.cover(path)):
                self.files.read_later(real, tuple(targets), partial(self._rules, targets))
        for line in lines:
            self._child().run_text(line)

    def _interpreter(self, name: str, arguments: list[str], command: Command) -> None:
        language = "node" if name in programs.JAVASCRIPT else "python" * (name == "python")
        language = "sh" if name in programs.SHELLS else language or "other"
        arguments = arguments[1:] if name == "bun" and arguments[:1] == ["run"] else arguments
        end = programs.options_end(name, arguments)
        options, rest = arguments[:end], arguments[end:]
        inline = r"-[a-zA-Z]*c" if language in ("sh", "python") else r"-p?e|-p|--eval|--print|-c.*"
        if {"--version", "--check"}.intersection(options) or (name, options) == ("bash", ["-n"]):
            return
        self._take_on_doubt(options)
        if name == "eval":
            self._child().run_text(" ".join(arguments))
        elif rest and any(re.fullmatch(inline, x, re.I if "pw" in name else 0) for x in options):
            child = self._child()
            child.variables |= {str(at): [x] for at, x in enumerate(rest[1:10])}
            child._run_inline(rest[0], "sh" if name in ("pwsh", "powershell") else language)
        elif (
            language == "python" and rest and any(re.fullmatch(r"-[A-Za-z]*m", x) for x in options)
        ):
            self._module(rest, command)
        elif rest and not {"-", "-s"}.intersection(options):
            is_script_name = name == "bun" and not re.search("[./]", rest[0])
            if not self._run_source(rest[0], language, rest[1:]) and not is_script_name:
                self._not_found(rest[0], command)
            self._take_on_doubt(rest[1:])
        else:
            self._run_input(language, command)

    def _module(self, words: list[str], command: Command) -> None:
        found = [*imports.python_module(self.files, f"{words[0]}.__main__", self._python_roots())]
        for path in found:
            self._load(path, "python")
        if found:
            self._take_on_doubt(words[1:])
        else:
            self._child()._run(words, command)

    def _run_inline(self, code: str, language: str) -> None:
        if language == "sh":
            self.run_text(code)
            return
        for source in re.findall(f"{CONTENT}([^{CONTENT}{UNKNOWN}]*)", code):
            self._run_source(source, language)
        self._run_code(code.replace(ROOT, "."), language, self.files.named(".", self.folders))

    def _run_input(self, language: str, command: Command) -> None:
        """Follow the code that an interpreter reads from its standard input."""
        if command.input_file:
            for word in self.values(command.input_file):
                self._run_source(word, language)
        given = command.input_text or (command.piped_from and (Output((command.piped_from,)),))
        for code in self.values(given) if given else ():
            self._child()._run_inline(code, language)

    def _run_source(self, word: str, language: str, arguments: Sequence[str] = ()) -> bool:
        """Load the file or the package that a word names. False if there is none."""
        word = word[1:-1] if word.startswith(CONTENT) else word
        if "://" in word or word.startswith(("npm:", "jsr:")):
            self.files.floats |= programs.floats("deno", [word])
            self._give_up("code from the network")
            return True
        paths = self.files.named(word, self.folders)
        for folder in [x for x in paths if self.files.is_folder(x)]:
            paths += packages.entry_points(self.files, folder, language)
        if language == "node":
            places = self.files.places(word, self.folders)
            paths += [x for place in places for x in imports.javascript_module(self.files, place)]
        return any([self._load(path, language, arguments) for path in paths])  # noqa: C419 - all load
