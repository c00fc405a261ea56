"""Runs calls off the main thread, which stays free to hear Ctrl-C even while Numba compiles."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
NAME = "fastcliff-background"
TICK = 0.1
GRACE = 0.4
"""Seconds that a stopped call gets to return. A kernel needs far less; the compiler cannot stop."""


class Background:
    """Daemon threads. A `ThreadPoolExecutor` would hold up the interpreter's exit."""

    def __init__(self, threads: int = 1) -> None:
        self._calls: SimpleQueue[Any] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._serve, name=NAME, daemon=True) for _ in range(threads)
        ]

    def __enter__(self) -> "Background":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for _thread in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            thread.join(GRACE / len(self._threads))

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._calls.put((future, function, arguments))
        return future

    def _serve(self) -> None:
        while call := self._calls.get():
            _settle(*call)
            del call  # Or the batch would live on while this thread waits.


def _settle(future: Future[Any], function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        future.set_result(function(*arguments))
    except BaseException as error:
        future.set_exception(error)


def outcome(future: Future[Result], tick: Callable[[], None]) -> Result:
    """Wait for `future`, and call `tick` a few times a second meanwhile."""
    while wait([future], TICK).not_done:
        tick()
    return future.result()


def lingering() -> bool:
    """Whether a call that was abandoned is still running."""
    return any(thread.name == NAME for thread in threading.enumerate())
