"""Writing that survives a power cut. Unflushed, a name can reach the disk before its data."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any


def write(path: Path, content: Any) -> None:
    """Return once all of the bytes-like `content` is on the disk."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def flush_names(folders: Iterable[Path]) -> None:
    """Put the renames and removals so far on the disk, so that no later one can overtake them."""
    for folder in folders:
        with suppress(OSError):  # It is absent, or the system cannot flush a folder.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
