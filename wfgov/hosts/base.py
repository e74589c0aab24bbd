"""What a host must tell the rest of wfgov."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, runtime_checkable

from wfgov.model.choices import ScopeName
from wfgov.model.permissions import Permissions, Remark, Spot
from wfgov.tree import Obstacle, Tree

if TYPE_CHECKING:
    from wfgov.hosts.scripts.facts import Facts, FactsOf
    from wfgov.model.runs import Recorded


class Computer(NamedTuple):
    """The facts of one computer, which a check of the repository leaves out."""

    cwd: Path
    root: Path
    main_root: Path
    """The main checkout of a linked worktree; otherwise the root."""
    in_git: bool
    home: Path
    environment: Mapping[str, str]

    @property
    def start(self) -> str:
        """The current folder, as a path in the project."""
        return "/".join(self.cwd.parts[len(self.root.parts) :])


class View(NamedTuple):
    """A project's files, as this machine's hosts see them or, with no machine, as anyone's may."""

    tree: Tree
    computer: Computer | None = None


class Survey:
    """What a host works out about a view once, for all its workflows."""

    def __init__(self, view: View) -> None:
        self.tree, self.computer = view

    @classmethod
    def of(cls, view: View) -> Self:
        found: Self = view.tree.derived.setdefault((cls, view.computer is None), cls(view))
        return found


class Fault(NamedTuple):
    """Why a host skips a file."""

    rule: str | None
    """The rule that reports it; None for a file that is not meant as a workflow."""
    reason: str
    spot: Spot = Spot(1)
    may_load: bool = False
    """It is wfgov that cannot read it: the host may well run it."""


class Found(NamedTuple):
    """A file in a place where a host looks, or a workflow inside the host itself."""

    name: str
    path: str | None
    fault: Fault | None = None
    doubt: str | None = None
    """Why it is taken to load although that is not certain."""
    place: str = ""
    """Files of one name in different places do not clash: each runs from its own folder."""
    may_run: bool = False
    """It can run although it is skipped or shadowed, so it needs approval all the same."""


class Scope(NamedTuple):
    name: ScopeName
    tree: Tree | None
    found: list[Found]
    untrusted: str | None = None
    """Why the host loads nothing from here."""
    local: bool = False
    """Its files are state that git usually ignores, and can be approved all the same."""


class Place(NamedTuple):
    """A file or a folder from which a host loads workflows or definitions. It need not exist."""

    path: str
    endings: tuple[str, ...]
    is_shared: bool = False
    """It is a folder of skills: few of its files are workflows, and links to it are usual."""


class Analysis(NamedTuple):
    description: str
    permissions: Permissions
    files: list[str]
    """The repository's other files that decide what the workflow may do."""
    obstacles: list[Obstacle]
    remarks: list[Remark]
    name: str | None = None
    """What the file calls itself, where that need not be its stem."""
    canonical: bytes | None = None
    """What is digested in place of a file that mixes definition with progress."""
    notes: tuple[str, ...] = ()
    """What a reader must know about what is not covered."""
    decided: Callable[[], Permissions] | None = None
    """Works out the permissions with their deciders, if those were left out."""


class Host(Protocol):
    name: str
    title: str
    folders: tuple[str, ...]
    """Where its files are, under any folder in which it may be started."""
    setup: tuple[str, ...]
    """Patterns for the files that every agent takes in, and that no revision covers."""
    call_budget: int
    """How many agent calls the host allows one run by default."""

    def scopes(self, view: View) -> list[Scope]:
        """The scopes in which it looks for workflows, in the order in which they win."""

    def places(self, tree: Tree) -> Iterable[Place]:
        """Where it looks in a repository. Nothing may hide there: see `workflows/hiding.py`."""

    def unread(self, tree: Tree) -> Iterable[tuple[str, str]]:
        """The files that say where else it looks and that do not parse, each with why."""

    def fault_in(self, content: bytes) -> Fault | None:
        """Why a file would not load, wherever it lay."""

    def claims(self, path: str) -> bool:
        """Whether a loose file would be one of its workflows."""

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault: ...

    def runs(self, tree: Tree, computer: Computer) -> Iterable[Recorded]:
        """The runs of this project that it has records of, in any order."""


@runtime_checkable
class Scripted(Protocol):
    """A host whose files are slow to analyse."""

    endings: tuple[str, ...]
    """Those of its scripts."""

    @staticmethod
    def meta(content: bytes) -> object:
        """The summary of a file by which it lists a script."""

    def analyse_with(
        self, facts_of: FactsOf, view: View, path: str, content: bytes
    ) -> Analysis | Fault:
        """The analysis, with other facts in place of following any script."""

    @staticmethod
    def facts(content: bytes) -> Facts | Fault:
        """Works out and remembers what depends on a file alone."""

    @staticmethod
    def decided_facts(content: bytes) -> object:
        """The same, with the deciders."""

    def name_in(self, content: bytes) -> str | None:
        """What a script calls itself, if that can be worked out."""
