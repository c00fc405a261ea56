"""Knows which files in a folder's `figures` fastcliff drew, so that they go with the results."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from fastcliff.store.folder import WORK

FIGURES = "figures"


def record(folder: Path, figure: Path) -> None:
    """Note that `figure` was just drawn from `folder`. One that lies elsewhere is the user's."""
    with suppress(OSError):  # The results may be someone else's, and read-only.
        if figure.parent.samefile(folder / FIGURES):
            receipt = _receipt(folder, figure)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()


def remove_drawn(folder: Path) -> None:
    """Delete the recorded figures that nobody has since edited or renamed."""
    kept = 0
    for figure in list((folder / FIGURES).glob("[!.]*")):
        try:
            _receipt(folder, figure).unlink()
            figure.unlink()
        except OSError:
            kept += 1
    if kept:
        logging.getLogger("fastcliff").warning(
            f"{folder / FIGURES} keeps {kept:,} file(s) that may be yours, from the old results."
        )


def _receipt(folder: Path, figure: Path) -> Path:
    with figure.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return folder / WORK / FIGURES / f"{digest[:32]}-{figure.name}"
