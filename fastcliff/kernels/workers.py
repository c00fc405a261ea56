"""The pool of processes on which plain Python runs."""

import os
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

import psutil

_caller = threading.local()


def process_pool(count: int, fresh: bool = False) -> Any:
    """Workers that end with this process. Unless `fresh`, they are the calling thread's last ones.

    New workers import a user's modules as they are now. Each sweep trains on a new thread.
    """
    from loky import get_reusable_executor

    if fresh or not hasattr(_caller, "owner"):
        _caller.owner = uuid.uuid4()
    start = os.getpid(), _caller.owner
    return get_reusable_executor(count, timeout=60, initializer=_end_with, initargs=start)


def _end_with(parent: int, owner: uuid.UUID) -> None:
    """Run on a new worker. `owner` is there because loky replaces a pool whose arguments differ."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
