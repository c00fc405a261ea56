"""The progress bar and the notices that a person sees in a terminal or a notebook."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from fastcliff.execution.batches import Progress, Reporter

PATIENCE = 0.5
"""Seconds before the bar appears. A quick job never pays for drawing it."""
REDRAWS_PER_SECOND = 4
Draw = Callable[[Progress, str], None]


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def is_watched() -> bool:
    return in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def notices(quiet: bool = False) -> Iterator[None]:
    """Print what the command line would, unless the program has set up logging for itself."""
    log = logging.getLogger("fastcliff")
    with ExitStack() as stack:
        if is_watched() and not quiet and not log.hasHandlers() and log.level == logging.NOTSET:
            handler = logging.StreamHandler()
            log.addHandler(handler)
            log.setLevel(logging.INFO)
            stack.callback(log.removeHandler, handler)
            stack.callback(log.setLevel, logging.NOTSET)
        yield


@contextmanager
def bar(unit: str = "runs", quiet: bool = False) -> Iterator[Reporter]:
    """Takes reports of progress, and draws them if someone is watching."""
    with ExitStack() as stack:
        yield _Bar(stack, unit) if is_watched() and not quiet else lambda _: None


class _Bar:
    def __init__(self, stack: ExitStack, unit: str) -> None:
        self._stack, self._unit = stack, unit
        self._draw: Draw | None = None
        self._idle = time.monotonic()
        self._due = self._idle + PATIENCE

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if not progress.steps:  # Still compiling, which is no part of the speed.
            self._idle = now
        if now < self._due or progress.done == progress.total:
            return
        self._due = now + 1 / REDRAWS_PER_SECOND
        if self._draw is None:
            self._draw = self._stack.enter_context(_in_cell() if in_notebook() else _in_terminal())
        rate = progress.steps / max(now - self._idle, 1e-3)
        speed = f"{rate / 1e6:,.1f}M steps/s" if rate >= 1e6 else f"{rate:,.0f} steps/s"
        count = f"{progress.done:,.0f}/{progress.total:,} {self._unit}"
        self._draw(progress, f"{count}  {speed}" if progress.steps else count)


@contextmanager
def _in_terminal() -> Iterator[Draw]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        "{task.description}",
        progress.TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=REDRAWS_PER_SECOND,
    ) as drawn:
        task = drawn.add_task("")
        yield lambda at, text: drawn.update(
            task, completed=at.done, total=at.total, description=text
        )


@contextmanager
def _in_cell() -> Iterator[Draw]:
    """Rich would need ipywidgets here."""
    from IPython.display import display

    def content(html: str, text: str) -> dict[str, Any]:
        return {"text/html": html + text, "text/plain": text}

    def draw(at: Progress, text: str) -> None:
        html = f'<progress value="{at.done}" max="{at.total}"></progress> '
        handle.update(content(html, text), raw=True)

    handle = display(content("", ""), raw=True, display_id=True)
    try:
        yield draw
    finally:
        handle.update(content("", ""), raw=True)
