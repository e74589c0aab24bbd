"""A throw-away repository, in which git works with no filter, driver or hook configured."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from wfgov.support.files import empty_folder
from wfgov.tree.git import Git


@contextmanager
def scratch(source: Git | None = None, *, ask_source: bool = True) -> Iterator[Git]:
    """A temporary repository, whose work tree is empty.

    It reads the objects of `source`, and writes none there. Without `ask_source` a partial clone's
    missing blobs stay missing: it would fetch them.
    """
    with tempfile.TemporaryDirectory(prefix="wfgov-") as name:
        own, work = Path(name, "git").absolute(), Path(name, "work").absolute()
        for folder in (own / "objects/info", own / "refs", work):
            folder.mkdir(parents=True)
        (own / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        config = "[user]\nname = wfgov\nemail = wfgov@invalid\n[core]\nattributesFile =\n"
        if source:
            objects, shallow = (
                source.root / source.output("rev-parse", "--git-path", x).removesuffix("\n")
                for x in ("objects", "shallow")
            )
            quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(objects))
            (own / "objects/info/alternates").write_bytes(b'"%b"\n' % quoted)
            if shallow.exists():
                shutil.copyfile(shallow, own / "shallow")
            if source.answer("rev-parse", "--show-object-format") == "sha256":
                config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
        (own / "config").write_bytes(config.encode())
        environment = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("GIT_") or key == "GIT_ALTERNATE_OBJECT_DIRECTORIES"
        }
        environment |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(own))
        environment |= dict.fromkeys(("GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"), "1")
        environment |= {"GIT_DIR": str(own), "GIT_WORK_TREE": str(work)}
        with closing(Git(work, environment, source if ask_source else None)) as git:
            git.may_lack_blobs = not ask_source
            try:
                yield git
            finally:
                empty_folder(work)
