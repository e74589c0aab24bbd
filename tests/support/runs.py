"""Lays out recorded runs of a host."""

import shutil
from urllib.parse import quote

from tests.support.scenario import (
    FIXTURES,
)


def lay_out(repo, case="schema-retry", name="count-todos"):
    """A recorded run, as if it had been made here. Returns its folder."""
    sessions = repo.home / ".grok/sessions"
    for place in (FIXTURES / "runs/grok" / case).iterdir():
        cwd = repo.root if place.name == "project" else repo.home / place.name
        shutil.copytree(place, sessions / quote(str(cwd), safe=""), dirs_exist_ok=True)
    (source,) = (FIXTURES / "runs/grok" / case).rglob("0000.rhai")
    repo.write(f".grok/workflows/{name}.rhai", source.read_bytes())
    return next(sessions.rglob(source.parents[1].name))
