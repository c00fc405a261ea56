"""The options that say where and how a job runs. None of them changes a result."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastcliff.errors import InputError
from fastcliff.spec.options import Option
from fastcliff.spec.values import Whole, flag
from fastcliff.store.shard import Shard


def _folder(raw: Any) -> Path:
    if not isinstance(raw, str | os.PathLike) or not str(raw).strip():
        raise InputError(f"{raw!r} is not the name of a folder")
    if re.search(r"[\x00-\x1f]", str(raw)):
        raise InputError(
            f"{str(raw)!r} holds a control character, as a backslash within double quotes makes; "
            "write the path with forward slashes"
        )
    if "://" in str(raw):
        raise InputError(f"{raw} is a URL; results go to a folder on a mounted disk")
    return Path(os.path.expanduser(raw))  # noqa: PTH111 - pathlib's raises for an unknown user


def _scheduler(raw: Any) -> Any:
    if isinstance(raw, str) and raw.strip():
        return raw.strip()
    if not hasattr(raw, "submit") or not hasattr(raw, "nthreads"):
        raise InputError(f"{raw!r} is neither an address nor a Dask client")
    return raw


OPTIONS = (
    Option("out", "Results folder; by default one under results/, named by the sweep.", _folder),
    Option("threads", "Threads to use; by default all that the process may.", Whole(1, 65_536)),
    Option("shard", "Run share I of N, written I/N with I from 0.", Shard.parse),
    Option("scheduler", "Run on the Dask cluster at this address.", _scheduler),
    Option("overwrite", "Replace the results that the folder holds.", flag, False),
    Option("dry_run", "Print the runs, memory and disk needed, and stop.", flag, False),
    Option("quiet", "Show no progress or notices.", flag, False),
)


def placement(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `given` options that `execute` and `estimate` take."""
    return {name: given.get(name) for name in ("out", "threads", "shard", "scheduler", "overwrite")}
