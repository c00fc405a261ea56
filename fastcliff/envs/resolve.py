"""Finds the environment that a user means."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastcliff.envs import gym, maps
from fastcliff.envs.classics import CLASSICS
from fastcliff.envs.mdp import MDP
from fastcliff.envs.options import ENV, ENV_OPTION, TIME_LIMIT
from fastcliff.errors import InputError, unknown
from fastcliff.spec.options import parse
from fastcliff.spec.values import slug

BUILT_IN = {name: classic.help for name, classic in CLASSICS.items()}


def resolve(env: Any, options: Mapping[str, Any] | None = None) -> MDP:
    """The MDP for a built-in name, a path, a Gymnasium id, a live environment or an MDP."""
    options = ENV_OPTION.parse(options or {})
    if isinstance(env, os.PathLike):
        return _from_file(Path(env), options)
    if isinstance(env, str):
        return _from_text(ENV.parse(env), options)
    if isinstance(env, MDP):
        return _limited(env, options)
    if hasattr(env, "unwrapped"):
        return _limited(gym.convert(env), options)
    raise InputError(
        f"env must be a name, a path, a Gymnasium environment or an MDP, not {type(env).__name__}"
    )


def _from_text(text: str, options: Mapping[str, Any]) -> MDP:
    if classic := CLASSICS.get(slug(text)):
        return classic.build(**parse(classic.options, options))
    if os.path.isfile(text):  # noqa: PTH113  (Path.is_file raises on an overlong name.)
        return _from_file(Path(text), options)
    if re.fullmatch(r"[\w:./-]+-v\d+", text, re.IGNORECASE):
        limit = {key: raw for key, raw in options.items() if slug(key) == "time-limit"}
        rest = {key: raw for key, raw in options.items() if key not in limit}
        return _limited(gym.make(text, rest), limit)
    if "\n" in text:
        raise InputError("a map is read from a file; save it, and give the file's name")
    if "," in text and not Path(text).suffix:
        raise InputError(f"{text!r} is a list, but a sweep has one environment; run one for each")
    if re.search(r"[./\\]", text):
        return _from_file(Path(text), options)
    hint = unknown("environment", text, BUILT_IN)
    raise InputError(f"{hint} (or give a file, or a Gymnasium id with its version: Taxi-v4)")


def _from_file(path: Path, options: Mapping[str, Any]) -> MDP:
    path = Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on ~nobody.)
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"there is no file {path}")
    if path.suffix.lower() == ".npz":
        return _limited(MDP.load(path), options)
    return maps.load(path, options)


def _limited(mdp: MDP, options: Mapping[str, Any]) -> MDP:
    """A finished MDP takes only one option."""
    changes = parse([TIME_LIMIT], options)
    return mdp.replace(**changes) if changes else mdp
