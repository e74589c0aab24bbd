"""Writing files so that neither a crash nor another process leaves a mixture or loses an edit."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, takewhile
from pathlib import Path

from wfgov.support import screen
from wfgov.support.errors import WfgovError


def utf8(text: str) -> bytes:
    """A text as UTF-8, or an error that says where it is not.

    An argument holds whatever bytes the terminal sent.
    """
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        near = text[max(0, error.start - 24) : error.end + 8]
        raise WfgovError(
            f"a name, a reason or a note is not valid UTF-8: …{near}…",
            "Give it in UTF-8, or in ASCII. If it is a file's name, rename the file.",
        ) from None


def make_folders(folder: Path) -> None:
    """Like `mkdir(parents=True)`, which recurses and so fails on a thousand levels."""
    missing = takewhile(lambda x: not x.is_dir(), chain([folder], folder.parents))
    for each in reversed(list(missing)):
        each.mkdir()


def empty_folder(folder: Path) -> None:
    """Delete all that is in a folder. `shutil.rmtree` recurses, and fails on a thousand levels."""
    folders = [str(folder)]
    for each in folders:
        for entry in list(os.scandir(each)):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                os.unlink(entry.path)
    for each in reversed(folders[1:]):
        os.rmdir(each)


def write_atomically(path: Path, data: bytes, mode: int = 0o666, *, durable: bool = True) -> None:
    """Replace a file's content in one step.

    What is not `durable` can be made again, and is kept outside any repository.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".wfgov-{os.urandom(6).hex()}.tmp")
    try:
        with ExitStack() as cleanup:
            if durable:
                draft.mkdir()
                cleanup.callback(draft.rmdir)
                # Git never adds a file of this name, so what a kill leaves cannot be committed.
                draft /= ".git"
            cleanup.callback(draft.unlink, missing_ok=True)
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def is_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced, and the links in /dev are the system's own."""
    return path.exists() and (
        path.absolute().parent in (Path("/dev"), Path("/dev/fd"))
        or not (path.is_symlink() or path.is_file())
    )


def write_report(path: Path, text: str) -> None:
    """Write a report by replacing the file, or by appending to a pipe or a device.

    A change could have put a link at the path; replacing it writes nothing through it.
    """
    data = text.encode(errors="backslashreplace")
    if is_stream(path):
        with screen.lent(), path.open("ab") as stream:
            stream.write(data)
    else:
        write_atomically(path, data)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock a folder, after waiting for any other wfgov that holds it.

    It is freed however the process ends.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        if sys.platform == "win32":
            import msvcrt
            import tempfile

            # Windows locks only files.
            lock = Path(tempfile.gettempdir(), f"wfgov-{folder.stat().st_ino}.lock")
            msvcrt.locking(cleanup.enter_context(lock.open("wb")).fileno(), msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            held = os.open(folder, os.O_RDONLY)
            cleanup.callback(os.close, held)
            # Some network drives have no locks, and working there alone is still safe.
            with suppress(OSError):
                fcntl.flock(held, fcntl.LOCK_EX)
        yield
