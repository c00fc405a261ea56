"""What a person sees while a job runs: the dry run, and how to go on."""

import atexit
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from fastcliff.cli.output import Format, note, print_rows, remark

if TYPE_CHECKING:
    from fastcliff.execution.job import Job
    from fastcliff.store.source import Source


def obey_quiet(options: Mapping[str, Any]) -> None:
    if options.get("quiet"):
        logging.getLogger("fastcliff").setLevel(logging.WARNING)


def run_job(
    job: "Job", options: Mapping[str, Any], style: Format = Format.table, *, shows_bar: bool = True
) -> "Source | None":
    """Run `job` as the parsed `OPTIONS` say. None after a dry run, or if the shard is empty."""
    from fastcliff.execution.display import bar
    from fastcliff.execution.execute import default_folder, estimate, execute
    from fastcliff.execution.options import placement

    how = placement(options)
    how["out"] = how["out"] or default_folder(job)
    if options.get("dry_run"):
        _print_estimate(estimate(job, **how), style)
        return None
    obey_quiet(options)
    try:
        with (
            _terminate_as_interrupt(),
            bar(quiet=bool(options.get("quiet")) or not shows_bar) as report,
        ):
            source = execute(job, **how, progress=report)
    except KeyboardInterrupt:
        again = "it again without --overwrite" if how["overwrite"] else "the same command again"
        note(f"Interrupted. The finished runs are kept in {how['out']}; to resume, run {again}.")
        atexit.register(_leave_compiler_behind)
        raise
    if how["shard"] and not how["shard"].size(job.grid.size):
        note(f"Shard {how['shard']} has no runs: there are only {job.grid.size:,} to share.")
        return None
    return source


def _print_estimate(row: Mapping[str, Any], style: Format) -> None:
    from fastcliff.execution.limits import size

    ways = {} if style is Format.json else row.get("methods", {})
    row = {name: value for name, value in row.items() if name != "methods" or not ways}
    if style is Format.table:
        row = {k.removesuffix("_bytes"): size(v) if "_bytes" in k else v for k, v in row.items()}
    print_rows([row], style)
    for name, way in ways.items():
        remark(f"{name}: {way}", style)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """Batch systems end a job with SIGTERM. Only the main thread may set a handler."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def _leave_compiler_behind() -> None:
    """An ordinary exit would tear LLVM down under a thread that is still compiling, and crash."""
    from fastcliff.execution.background import lingering

    if lingering():
        sys.stdout.flush()
        os._exit(130)
