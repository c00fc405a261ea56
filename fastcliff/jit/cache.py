"""Compiles kernels, and keeps Numba's disk cache from ever returning the wrong one.

Numba keys its cache on one file and one name. It misses edits to callees elsewhere, confuses
closures from one factory, and lets simultaneous processes pair one entry's key with another's code.
Here everything that shapes the machine code goes into the function's name instead, so each cache
file only ever holds one possible kernel.
"""

import gc
import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
PACKAGE = Path(__file__).parents[1]
_CALLED = {"error_model": "numpy", "no_cfunc_wrapper": True}  # Wrappers are slow to compile.
INLINE = _CALLED | {"forceinline": True, "_nrt": False}


def inline(function: Function) -> Function:
    """Mark a plain function as a part of kernels. It cannot allocate, and counts no references."""
    return register_jitable(**INLINE)(function)


def by_type(function: Callable[..., Any]) -> Any:
    """Decorates what picks, from the arguments' types, the `inline` code that `function` runs."""
    return overload(function, INLINE, strict=False)


def outline(function: Function) -> Function:
    """Like `inline`, for a part that is too large or too rarely run to copy into its callers."""
    return register_jitable(**INLINE | {"forceinline": False})(function)


def jitable(function: Function) -> Function:
    """Mark a plain function as callable from kernels, for code that allocates or is rarely run."""
    return register_jitable(**_CALLED)(function)


@cache
def compiled(
    function: Callable[..., Any], signature: Any, variant: str | None = "", **options: Any
) -> Any:
    """Compile `function` for one signature, or load it from disk. It runs without the GIL.

    `variant` must tell apart all closures that come from one factory. None keeps the kernel off the
    disk, as a user's code must be: nothing tells us when that changes.
    """
    kernel = numba.njit(nogil=True, error_model="numpy", **options)
    return build(kernel(renamed(function, variant, str(signature), options)), signature, variant)


def renamed(function: Callable[..., Any], variant: str | None, *details: Any) -> FunctionType:
    """A copy of `function`, named after all that its machine code depends on."""
    source = FunctionType(
        function.__code__, function.__globals__, function.__name__, None, function.__closure__
    )
    subpackage = function.__module__.partition(".")[2].partition(".")[0]
    origin = (function.__qualname__, id(function) if variant is None else variant, details)
    tools = (numba.__version__, cpu_target.target_context.codegen().magic_tuple())
    recipe = repr((origin, tools, *map(_sources, ("spec", "jit", subpackage))))
    source.__qualname__ = f"{function.__name__}_{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"
    return source


def build(kernel: Any, signature: Any, variant: str | None) -> Any:
    """Fix a new dispatcher to one signature, through the disk unless `variant` is None."""
    if variant is not None:
        with suppress(RuntimeError):  # No folder is writable.
            kernel.enable_caching()
    with event.install_listener("numba:compile", _Notice(variant is not None)), _uncollected():
        try:
            kernel.compile(signature)
        except OSError:  # A full disk costs the cache entry, not the kernel.
            if not kernel.signatures:
                raise
    kernel.disable_compile()
    return kernel


@contextmanager
def _uncollected() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for garbage takes seconds."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@cache
def _sources(subpackage: str) -> str:
    files = sorted((PACKAGE / subpackage).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class _Notice(event.Listener):
    def __init__(self, kept: bool) -> None:
        self.kept = kept

    def on_start(self, _: event.Event) -> None:
        _announce(self.kept)

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _announce(kept: bool) -> None:
    what = ", once: built-in kernels are kept for next time" if kept else " your own code"
    logging.getLogger("fastcliff").info(f"Compiling{what}.")
