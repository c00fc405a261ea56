"""Where games are played: on threads if they are compiled, or else in processes or on Dask."""

import logging
import pickle
import tempfile
import uuid
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fastcliff.arena.engine import Engine
from fastcliff.errors import FastcliffError, InputError, require
from fastcliff.execution.background import Background
from fastcliff.kernels.workers import process_pool

WORTH_PROCESSES = 2.0
"""Seconds of play that repay the start of worker processes."""
TRIAL_GAMES = 10
"""Games that are played both here and on a worker, to see that both have the same code."""
_AHEAD = 3  # Tasks under way for each worker.
_INLINE_BYTES = 2**16


class Workers:
    """Calls functions, here or on `count` threads, and hands back their results in order."""

    def __init__(self, count: int = 1, pool: Any = None) -> None:
        self.count, self._pool = count, pool

    @contextmanager
    def sharing(self, value: Any) -> Iterator[Any]:
        """A handle for `map`, by which a large value travels once to each worker."""
        yield value

    def map(
        self, work: Callable[..., Any], items: Iterable[Any], *shared: Any, ahead: int = _AHEAD
    ) -> Iterator[Any]:
        """`work(*shared, item)` for each item. Each worker gets `ahead` items beyond those read."""
        if self._pool is None:
            yield from (work(*shared, item) for item in items)
            return
        waiting: deque[Any] = deque()
        for item in items:
            waiting.append(self._submit(work, shared, item))
            if len(waiting) >= ahead * self.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def agree(self, work: Callable[..., Any], item: Any, *shared: tuple[Any, Any]) -> bool:
        """Whether `work` gives the same on a worker as here. `shared` pairs values and handles."""
        return True

    def _submit(self, work: Callable[..., Any], shared: tuple[Any, ...], item: Any) -> Any:
        return self._pool.submit(work, *shared, item)


class _Remote(Workers):
    """Other processes import a user's modules for themselves, and miss what was changed here."""

    _differ = False

    def agree(self, work: Callable[..., Any], item: Any, *shared: tuple[Any, Any]) -> bool:
        if self._differ:
            return False
        values, handles = zip(*shared, strict=True)
        there, here = self._submit(work, handles, item), work(*values, item)
        # A player with chance of its own differs even from itself, and shows nothing.
        self._differ = there.result() != here and work(*values, item) == here
        if self._differ:
            logging.getLogger("fastcliff").warning(
                "The game plays differently on a worker, so it runs here on one core. A module's "
                "values may have been changed in this process, or its file since it was imported."
            )
        return not self._differ


class _Processes(_Remote):
    @contextmanager
    def sharing(self, value: Any) -> Iterator[Any]:
        content, name = pickle.dumps(value, 5), uuid.uuid4().hex
        if len(content) < _INLINE_BYTES:
            yield name, content
            return
        with tempfile.TemporaryDirectory(prefix="fastcliff-", ignore_cleanup_errors=True) as folder:
            (Path(folder) / name).write_bytes(content)
            yield name, Path(folder) / name

    def _submit(self, work: Callable[..., Any], shared: tuple[Any, ...], item: Any) -> Any:
        return self._pool.submit(_call, work, item, *(part for pair in shared for part in pair))


class _Cluster(_Remote):
    @contextmanager
    def sharing(self, value: Any) -> Iterator[Any]:
        self.count = max(1, sum(self._pool.nthreads().values()))
        yield uuid.uuid4().hex, self._pool.submit(bytes, pickle.dumps(value, 5), pure=False)

    def _submit(self, work: Callable[..., Any], shared: tuple[Any, ...], item: Any) -> Any:
        parts = (part for pair in shared for part in pair)
        return self._pool.submit(_call, work, item, *parts, pure=False)


_received: OrderedDict[str, Any] = OrderedDict()


def _call(work: Callable[..., Any], item: Any, *shared: Any) -> Any:
    """On a worker, which keeps the last few values that it was sent."""
    values = []
    for name, content in zip(shared[::2], shared[1::2], strict=True):
        value = _received.pop(name, None)
        if value is None:
            value = pickle.loads(content.read_bytes() if isinstance(content, Path) else content)
        values.append(_received.setdefault(name, value))
    while len(_received) > 3:
        _received.popitem(last=False)
    return work(*values, item)


@contextmanager
def on_threads(count: int) -> Iterator[Workers]:
    """Not prange's: a table returns to Python to grow, and a user's game may raise."""
    if count <= 1:
        yield Workers()
        return
    with Background(count) as pool:
        yield Workers(count, pool)


@contextmanager
def for_game(
    engine: Engine, games: int, threads: int, scheduler: Any = None
) -> Iterator[tuple[Workers, Any]]:
    """The workers that suit about `games` games, and their handle for `engine`."""
    with ExitStack() as stack:
        workers = Workers()
        failures: tuple[type[BaseException], ...] = BrokenExecutor, CancelledError
        if scheduler is not None:
            from fastcliff.execution.cluster import connected

            workers = _Cluster(1, stack.enter_context(connected(scheduler)))
            failures += (require("distributed", "dask").KilledWorker,)
        elif engine.compiled:
            workers = stack.enter_context(on_threads(threads))
        elif not engine.game.compiled and threads > 1 and games * engine.seconds > WORTH_PROCESSES:
            workers = _Processes(threads, process_pool(threads, fresh=True))
        try:
            handle = stack.enter_context(workers.sharing(engine))
            list(workers.map(_arrived, range(workers.count), handle))
        except Exception as error:
            problem = f"{engine.game.name} cannot be sent to workers ({error})"
            if scheduler is not None:
                raise InputError(f"{problem}; install its code on every worker") from error
            logging.getLogger("fastcliff").warning(
                f"{problem}, so it runs on one core. Name it as file.py:name to use them all."
            )
            workers, handle = Workers(), engine
        try:
            yield workers, handle
        except failures as error:
            raise FastcliffError(
                f"a worker died while it played {engine.game.name}: {error}"
            ) from error


def _arrived(engine: Engine, _: int) -> None:
    """Unpickling `engine` is the test."""


def chunks(first: int, stop: int, workers: int, engine: Engine) -> Iterator[range]:
    """Cut a span of games into ever shorter pieces, so that the workers finish together.

    None is so long that progress or Ctrl-C must wait, or so short that handing it out costs more.
    """
    least, most = 2000, 20_000
    if not engine.compiled:
        least, most = (max(1, min(500, int(seconds / engine.seconds))) for seconds in (0.015, 0.2))
    while first < stop:
        left = stop - first
        size = min(most, left, left if workers == 1 else max(least, left // (workers + 1)))
        yield range(first, first + size)
        first += size
