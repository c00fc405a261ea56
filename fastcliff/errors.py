"""The errors that users see, each as one line that names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class FastcliffError(Exception):
    """Work failed for a reason other than bad input. The command line exits with 3."""


class InputError(FastcliffError, ValueError):
    """The input cannot be used. The command line exits with 2."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    names = list(known)
    close = get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module}, from the extra '{extra}': "
            f'run pip install ".[{extra}]" in your copy of fastcliff'
        ) from error
