"""The pool of processes on which plain Python runs."""

import os
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

import psutil

_caller = threading.local()


def process_pool(count: int) -> Any:
    """Workers that only the calling thread reuses, and that end with this process.

    Each sweep trains on a new thread, so its workers import a user's modules as they are now.
    """
    from loky import get_reusable_executor

    owner = vars(_caller).setdefault("owner", uuid.uuid4())
    return get_reusable_executor(count, initializer=_end_with, initargs=(os.getpid(), owner))


def _end_with(parent: int, owner: uuid.UUID) -> None:
    """Run on a new worker. `owner` is there because loky replaces a pool whose arguments differ."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
