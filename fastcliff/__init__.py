"""Tabular reinforcement learning over thousands of seeds, with NumPy's numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastcliff.analysis.results import Results as Results
    from fastcliff.analysis.results import load as load
    from fastcliff.analysis.run import Run as Run
    from fastcliff.api import solve as solve
    from fastcliff.api import sweep as sweep
    from fastcliff.api import train as train
    from fastcliff.envs.mdp import MDP as MDP
    from fastcliff.errors import FastcliffError as FastcliffError
    from fastcliff.errors import InputError as InputError
    from fastcliff.jit.vector import where as where
    from fastcliff.kernels.vocabulary import row_max as row_max
    from fastcliff.kernels.vocabulary import row_mean as row_mean
    from fastcliff.kernels.vocabulary import row_min as row_min
    from fastcliff.kernels.vocabulary import row_sum as row_sum
    from fastcliff.spec.methods import rule as rule

__version__ = "0.2.0"

# Imported on first use, so that `fastcliff --help` pays for neither Numba nor pandas.
_HOMES = {
    "analysis.results": ("Results", "load"),
    "analysis.run": ("Run",),
    "api": ("solve", "sweep", "train"),
    "envs.mdp": ("MDP",),
    "errors": ("FastcliffError", "InputError"),
    "jit.vector": ("where",),
    "kernels.vocabulary": ("row_max", "row_mean", "row_min", "row_sum"),
    "spec.methods": ("rule",),
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "arena":
        return import_module("fastcliff.arena")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'fastcliff' has no attribute {name!r}")
    return getattr(import_module(f"fastcliff.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "arena"]
