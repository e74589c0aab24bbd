"""Writing files so that a crash leaves the old content or the new, never a mixture."""

import os
from pathlib import Path


def write_atomically(
    path: Path, data: bytes, mode: int = 0o666, *, durable: bool = True, replace: bool = True
) -> None:
    """Without `replace`, raises FileExistsError rather than overwrite a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        (os.replace if replace else os.link)(draft, path)
    finally:
        draft.unlink(missing_ok=True)
