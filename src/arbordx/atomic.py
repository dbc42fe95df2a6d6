"""Writing a file whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fsync
from pathlib import Path

from arbordx.errors import InputError


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """A temporary file to write, which takes the place of ``path`` if the block ends well.

    Otherwise it is removed, and what was at ``path`` stays. An ``OSError``, such as a full disk,
    becomes an ``InputError``.
    """
    target = Path(path).resolve()  # A link keeps pointing at the file.
    if target.exists() and not target.is_file():
        raise InputError(f"'{path}' is a folder or a device. Give the name of a file.")
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            with temporary.open("r+b") as file:
                fsync(file.fileno())  # Or a power cut could leave the name on an empty file.
            if target.exists():
                shutil.copymode(target, temporary)  # A private file stays private.
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}': {error.strerror or error}. Check that its folder exists and "
            "has room, and that no other program has the file open."
        ) from error
