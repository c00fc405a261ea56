"""Makes a user's rule a part of a kernel, and finds out whether it can run in vectors."""

from functools import cache
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.extending import overload

from fastcliff.errors import InputError
from fastcliff.jit.vector import Vector, widened
from fastcliff.kernels.parts import Part
from fastcliff.kernels.rows import ARRAY
from fastcliff.spec.methods import OFFERS, asks
from fastcliff.spec.plugins import digest

_COPIES: dict[str, Part] = {}


def compilable(rule: Any) -> Part:
    """A compilable copy of a user's rule. Numba freezes globals, so new values need a new copy."""
    name = f"{rule.__name__}_{digest(rule)}"
    if name not in _COPIES:
        copy = FunctionType(rule.__code__, rule.__globals__, name, closure=rule.__closure__)
        for target, checked in ("cpu", True), ("cuda", False):  # CUDA cannot check indices.
            options = {"forceinline": True, "error_model": "numpy", "boundscheck": checked}
            overload(copy, options, strict=False, target=target)(lambda *_: copy)
        _COPIES[name] = copy
    return _COPIES[name]


@cache
def width_for(rule: Part, width: int, actions: int) -> int:
    """`width` if the rule compiles for vectors, else 1. It must compile for a single run."""
    try:
        result = _result_type(rule, 1, actions)
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        causes = [line for line in lines if not line.startswith("Failed in")] or lines
        raise InputError(
            f"the rule {rule.__code__.co_name} does not compile: {causes[0]}"
        ) from error
    if not isinstance(result, types.Float | types.Integer):
        raise InputError(f"the rule {rule.__code__.co_name} must return a number, not {result}")
    try:
        return width if isinstance(_result_type(rule, width, actions), Vector) else 1
    except Exception:
        return 1


def _result_type(rule: Part, width: int, actions: int) -> Any:
    real = widened(types.float64, width)
    row = ARRAY if width == 1 else types.UniTuple(real, actions)
    kinds = dict.fromkeys(OFFERS, real) | {"values": row, "action": widened(types.int64, width)}
    signature = tuple(kinds[name] for name in asks(rule))
    return numba.njit(signature, error_model="numpy")(rule).nopython_signatures[0].return_type
