"""From parsed options to the runs of a sweep: its environments, methods, policies and grid."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from fastcliff.errors import InputError, unknown
from fastcliff.spec import options
from fastcliff.spec.blocks import Block, check_count, union
from fastcliff.spec.digests import compiled_digest
from fastcliff.spec.grid import Grid
from fastcliff.spec.methods import EXPLORATIONS, Method
from fastcliff.spec.options import Axis, Kind
from fastcliff.spec.parameters import BUILT_IN, POLICY_COLUMNS, check_parameters, method_axes
from fastcliff.spec.sampling import sample
from fastcliff.spec.sweep import AXES
from fastcliff.store.environments import Key
from fastcliff.training import methods
from fastcliff.training.description import overlaid
from fastcliff.training.environments import Environment, environments_of
from fastcliff.training.policies import Policies

_DEFAULTS = options.defaults(AXES)
_ALWAYS = ("method", "gamma", "initial_value")
"""The columns that every method uses."""
_OWN_GAMMA = (-1.0,)
"""Stands for the environment's own discount until a block has its environment."""


@dataclass(frozen=True)
class Experiment:
    environments: dict[Key, Environment]
    methods: dict[str, Method]
    policies: Policies
    grid: Grid

    @classmethod
    def of(cls, given: Mapping[str, Any], results: Collection[str]) -> "Experiment":
        """No parameter may be named like one of the columns `results`."""
        own = given.get("grids", ({},))
        grids = [overlaid(given, grid) for grid in own]
        by_name, policies = _Methods(results), Policies()
        chosen = [by_name.add(grid.get("methods", _DEFAULTS["methods"])) for grid in grids]
        listed, kinds = environments_of(grids)
        settings = []
        for grid, asked, its_methods in zip(grids, own, chosen, strict=True):
            named = {c: policies.add(grid[c]) for c in POLICY_COLUMNS if c in grid}
            settings.append([b for m in its_methods for b in _settings(m, grid, named)])
            _refuse_unused(asked, settings[-1])
        _refuse_unused(given, [block for blocks in settings for block in blocks])
        kinds |= {axis.column: axis.kind for axis in AXES} | by_name.kinds()
        seeds = given.get("seeds", _DEFAULTS["seeds"])
        whole = Grid.union(kinds, seeds, _blocks(grids, listed, settings))
        environments = {each.key: each for some in listed for each in some}
        policies.check(whole, environments)
        return cls(environments, by_name.found, policies, whole)

    @property
    def defaults(self) -> dict[str, dict[str, Any]]:
        """The default of each method's own parameters."""
        return {
            name: {
                a.column: a.parse(a.default)[0] for a in m.parameters if a.column not in BUILT_IN
            }
            for name, m in self.methods.items()
            if m.parameters
        }


class _Methods:
    """Loads each method once, though several grids may name it."""

    def __init__(self, results: Collection[str]) -> None:
        self.found: dict[str, Method] = {}
        self._loaded: dict[Any, Method] = {}
        self._results = results

    def add(self, entries: tuple[Any, ...]) -> list[Method]:
        for entry in (entry for entry in entries if entry not in self._loaded):
            method = methods.resolve(entry)
            check_parameters(method, self._results)
            first = self._loaded[entry] = self.found.setdefault(method.name, method)
            if first is not method and compiled_digest(first.source) != compiled_digest(
                method.source
            ):
                raise InputError(f"two different methods are both named {method.name}; rename one")
        return [self._loaded[entry] for entry in entries]

    def kinds(self) -> dict[str, Kind]:
        """The columns that the methods add to the built-in axes."""
        kinds: dict[str, Kind] = {}
        for axis in (axis for method in self.found.values() for axis in method_axes(method)):
            earlier = kinds.setdefault(axis.column, axis.kind)
            if earlier != axis.kind:
                if "string" in (earlier, axis.kind):
                    raise InputError(
                        f"the parameter {axis.column} is a number in one method and a name in "
                        "another; rename one"
                    )
                kinds[axis.column] = "float64"
        return {column: kinds[column] for column in sorted(kinds) if column not in BUILT_IN}


def _settings(
    method: Method, given: Mapping[str, Any], policies: Mapping[str, tuple[str, ...]]
) -> Iterator[Block]:
    """A method's blocks, with no environment yet."""
    own = {axis.column: axis for axis in method_axes(method)}
    axes = {column: axis for column, axis in (BUILT_IN | own).items() if column != "seed"}
    values = {c: policies.get(c) or _values(axis, given, method) for c, axis in axes.items()}
    named = [column for column, axis in axes.items() if axis.kind == "string"]
    check_count(math.prod(len(values[column]) for column in named))
    for combination in product(*(values[column] for column in named)):
        names = dict(zip(named, combination, strict=True))
        explored = EXPLORATIONS[names["exploration"]][1] if "exploration" in own else ()
        used = {*_ALWAYS, *own, *explored}
        numeric = {c: values[c] for c in values if c in used and c not in names}
        yield Block({c: name for c, name in names.items() if c in used}, numeric)


def _values(axis: Axis, given: Mapping[str, Any], method: Method) -> tuple[Any, ...]:
    if axis.column == "method":
        return (method.name,)
    raw = given.get("param", {}).get(axis.column, axis.default)
    if axis.column in BUILT_IN and axis.name in given:
        raw = given[axis.name]
        if axis.read is BUILT_IN[axis.column].read:
            return raw
    try:
        return _OWN_GAMMA if raw is None else axis.parse(raw)
    except InputError as error:
        raise InputError(f"{method.name}: {error}") from None


def _refuse_unused(given: Mapping[str, Any], blocks: list[Block]) -> None:
    """A value that no run would have is a mistake."""
    used = dict.fromkeys(column for block in blocks for column in (*block.names, *block.numeric))
    users = " with ".join(
        ", ".join(dict.fromkeys(block.names[column] for block in blocks if column in block.names))
        for column in ("method", "exploration")
    ).removesuffix(" with ")
    columns = {axis.name: axis.column for axis in AXES} | {c: c for c in POLICY_COLUMNS}
    for name, column in columns.items():
        if name in given and column not in (*used, "seed"):
            raise InputError(f"{name.replace('_', '-')}: not used by {users}")
    for name in given.get("param", ()):
        if name not in used:
            cause = unknown(f"parameter of {users}:", name, used)
            raise InputError(f"param: {cause} (an agent declares one as {name}: float = 0.5)")


def _blocks(
    grids: list[dict[str, Any]], listed: list[list[Environment]], settings: list[list[Block]]
) -> Iterator[Block]:
    """Every environment of a grid under each of its settings, or under those drawn from them."""
    pools: dict[object, tuple[list[Environment], int | None, list[Block]]] = {}
    for number, (grid, environments, blocks) in enumerate(
        zip(grids, listed, settings, strict=True)
    ):
        count = grid.get("sample")  # Grids that sample alike draw from the union of their settings.
        pool = (count, *(each.key for each in environments)) if count else number
        pools.setdefault(pool, (environments, count, []))[2].extend(blocks)
    for environments, count, blocks in pools.values():
        if count:
            by_method: dict[str, list[Block]] = {}
            for block in union(blocks):
                by_method.setdefault(block.names["method"], []).append(block)
            blocks = [b for name, own in by_method.items() for b in sample(own, count, name)]
        check_count(len(environments) * len(blocks))
        for each, block in product(environments, blocks):
            if block.numeric.get("gamma") == _OWN_GAMMA:
                block = replace(block, numeric={**block.numeric, "gamma": (each.problem.gamma,)})
            yield block.with_values(each.columns)
