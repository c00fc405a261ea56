"""The fixed policies that prediction methods evaluate and follow, by their names in the results."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.family import Family
from fastcliff.errors import InputError
from fastcliff.exact.policy import read_policy
from fastcliff.interface.prediction import SAME
from fastcliff.spec.grid import Grid
from fastcliff.spec.parameters import POLICY_COLUMNS
from fastcliff.spec.values import slug
from fastcliff.store.environments import Key, key_of
from fastcliff.training.environments import Environment


@dataclass
class Policies:
    own: dict[str, Any] = field(default_factory=dict)
    """A user's files and arrays. Any other name is for each environment to explain."""
    tables: dict[tuple[Key, str], NDArray[np.float64]] = field(default_factory=dict)
    """Those, as probabilities on each environment. A Dask worker has no file to read."""

    def add(self, entries: tuple[Any, ...]) -> tuple[str, ...]:
        """The names of the policies in a parsed option."""
        names = []
        for name, policy in (named for entry in entries for named in _named(entry)):
            if policy is not None and not np.array_equal(self.own.setdefault(name, policy), policy):
                raise InputError(f"two different policies are both named {name}; rename one")
            names.append(name)
        return tuple(dict.fromkeys(names))

    def check(self, grid: Grid, environments: Mapping[Key, Environment]) -> None:
        """Refuse a policy that does not fit an environment on which it is to run."""
        uses = (
            (key_of(block.fixed), block.names[column])
            for block in grid.blocks
            for column in POLICY_COLUMNS
            if block.names.get(column, SAME) != SAME
        )
        for key, name in dict.fromkeys(uses):
            if (mdp := environments[key].example) is None:
                label = environments[key].columns["env"]
                raise InputError(f"a fixed policy needs a table of states, which {label} lacks")
            if name == "optimal" and isinstance(environments[key].problem, Family):
                raise InputError(
                    "each seed has its own problem, so no one policy is optimal; give another"
                )
            table = read_policy(mdp, self.own.get(name, name))
            if name in self.own:
                self.tables[key, name] = table

    def given(self, names: Mapping[str, str], environment: Environment) -> dict[str, Any]:
        """What a `Predictor`'s two policies start as, each float64[S, A]."""
        policy, behaviour = names["policy"], names.get("behaviour", SAME)
        target, followed = (
            self.tables[environment.key, name]
            if name in self.own
            else read_policy(environment.example, name)  # type: ignore[arg-type]
            for name in (policy, policy if behaviour == SAME else behaviour)
        )
        if (missed := np.argwhere((target > 0) & (followed == 0))).size:
            state, action = missed[0]
            raise InputError(
                f"the behaviour {behaviour} never takes action {action} in state {state}, which "
                f"the policy {policy} does, so it cannot tell that policy's value"
            )
        return {"target_policy": target, "behaviour_policy": followed}

    @property
    def code(self) -> dict[str, str]:
        """A digest of each of the user's policies, which no other environment changes."""
        return {
            f"the policy {name}": _digest(Path(p).read_bytes() if isinstance(p, str) else p)
            for name, p in self.own.items()
        }


def _named(entry: Any) -> Iterator[tuple[str, Any]]:
    """Each name, with the file or array behind it if there is one."""
    if isinstance(entry, Mapping):
        yield from ((str(name), _array(policy)) for name, policy in entry.items())
    elif not isinstance(entry, str):
        yield f"policy-{_digest(_array(entry))[:8]}", _array(entry)
    elif Path(entry).suffix and os.path.isfile(entry):  # noqa: PTH113
        yield Path(entry).name, str(Path(entry).resolve())
    else:
        yield entry if Path(entry).suffix else slug(entry), None


def _array(policy: Any) -> NDArray[Any]:
    try:
        if (array := np.asarray(policy)).dtype.kind in "biuf":
            return array
    except ValueError:  # Its rows differ in length.
        pass
    raise InputError("a policy is a name, a file, actions [S] or probabilities [S, A]")


def _digest(content: bytes | NDArray[Any]) -> str:
    data = content if isinstance(content, bytes) else content.astype("<f8").tobytes()
    return hashlib.sha256(data).hexdigest()[:16]
