"""Tabular reinforcement learning over thousands of seeds, with NumPy's numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastcliff.analysis.results import Results as Results
    from fastcliff.analysis.results import load as load
    from fastcliff.analysis.run import Run as Run
    from fastcliff.api import sweep as sweep
    from fastcliff.api import train as train
    from fastcliff.envs.game import Game as Game
    from fastcliff.envs.mdp import MDP as MDP
    from fastcliff.errors import FastcliffError as FastcliffError
    from fastcliff.errors import InputError as InputError
    from fastcliff.exact.api import evaluate as evaluate
    from fastcliff.exact.api import solve as solve
    from fastcliff.exact.textbook import policy_evaluation as policy_evaluation
    from fastcliff.exact.textbook import policy_iteration as policy_iteration
    from fastcliff.exact.textbook import value_iteration as value_iteration
    from fastcliff.interface.agent import Agent as Agent
    from fastcliff.interface.agent import Step as Step
    from fastcliff.interface.agent import Task as Task
    from fastcliff.interface.counts import TransitionCounts as TransitionCounts
    from fastcliff.interface.declarations import Block as Block
    from fastcliff.interface.declarations import Range as Range
    from fastcliff.interface.declarations import Table as Table
    from fastcliff.interface.history import History as History
    from fastcliff.interface.known import Horizon as Horizon
    from fastcliff.interface.known import Known as Known
    from fastcliff.interface.known import Stages as Stages
    from fastcliff.interface.known import TrueModel as TrueModel
    from fastcliff.interface.model import LatestOutcomes as LatestOutcomes
    from fastcliff.interface.model import Predecessors as Predecessors
    from fastcliff.interface.prediction import Predictor as Predictor
    from fastcliff.interface.queue import PriorityQueue as PriorityQueue
    from fastcliff.interface.rows import one_hot as one_hot
    from fastcliff.interface.rows import row_argmax as row_argmax
    from fastcliff.interface.rows import row_count as row_count
    from fastcliff.interface.rows import row_map as row_map
    from fastcliff.interface.rows import row_max as row_max
    from fastcliff.interface.rows import row_mean as row_mean
    from fastcliff.interface.rows import row_min as row_min
    from fastcliff.interface.rows import row_sum as row_sum
    from fastcliff.interface.rows import sample as sample
    from fastcliff.interface.rows import softmax as softmax
    from fastcliff.interface.rules import rule as rule
    from fastcliff.interface.traces import Traces as Traces
    from fastcliff.jit.objects import require as require
    from fastcliff.jit.vector import where as where
    from fastcliff.metrics.definition import metric as metric

__version__ = "0.3.0"

# Imported on first use, so that `fastcliff --help` pays for neither Numba nor pandas.
_HOMES = {
    "analysis.results": ("Results", "load"),
    "analysis.run": ("Run",),
    "api": ("sweep", "train"),
    "envs.game": ("Game",),
    "exact.api": ("evaluate", "solve"),
    "exact.textbook": ("policy_evaluation", "policy_iteration", "value_iteration"),
    "metrics.definition": ("metric",),
    "envs.mdp": ("MDP",),
    "errors": ("FastcliffError", "InputError"),
    "interface.agent": ("Agent", "Step", "Task"),
    "interface.declarations": ("Block", "Range", "Table"),
    "interface.history": ("History",),
    "interface.model": ("LatestOutcomes", "Predecessors"),
    "interface.counts": ("TransitionCounts",),
    "interface.known": ("Horizon", "Known", "Stages", "TrueModel"),
    "interface.prediction": ("Predictor",),
    "interface.queue": ("PriorityQueue",),
    "interface.rows": (
        "one_hot",
        "row_argmax",
        "row_count",
        "row_map",
        "row_max",
        "row_mean",
        "row_min",
        "row_sum",
        "sample",
        "softmax",
    ),
    "interface.rules": ("rule",),
    "interface.traces": ("Traces",),
    "jit.objects": ("require",),
    "jit.vector": ("where",),
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in ("agents", "arena"):
        return import_module(f"fastcliff.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'fastcliff' has no attribute {name!r}")
    return getattr(import_module(f"fastcliff.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "agents", "arena"]
