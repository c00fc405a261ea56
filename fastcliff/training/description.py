"""Reads one description of a sweep from a TOML file, options, or both. It imports nothing heavy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastcliff.envs.options import ENV, ENV_OPTION
from fastcliff.errors import InputError
from fastcliff.execution.options import OPTIONS as EXECUTION
from fastcliff.spec import options, plugins
from fastcliff.spec.sweep import AXES, SETTINGS

OPTIONS = (*AXES, ENV, ENV_OPTION, *SETTINGS, *EXECUTION)


def describe(file: str | Path | None, raw: Mapping[str, Any]) -> dict[str, Any]:
    """The parsed options that were given. Those in `raw` override the file's."""
    given = _parse(raw)
    if file is None:
        return given
    filed = _parse(options.read_toml(file))
    if not filed:
        raise InputError(f"{file} sets no option")
    _look_beside(filed, Path(file).parent)
    if given.keys() & {"episodes", "steps"}:  # One budget replaces the other.
        filed = {name: filed[name] for name in filed.keys() - {"episodes", "steps"}}
    if "env_option" in given:
        given["env_option"] = filed.get("env_option", {}) | given["env_option"]
    return filed | given


def _parse(raw: Mapping[str, Any]) -> dict[str, Any]:
    if "env_options" in raw and "env_option" not in raw:
        raw = {"env_option" if key == "env_options" else key: raw[key] for key in raw}
    return options.parse(OPTIONS, raw)


def _look_beside(filed: dict[str, Any], folder: Path) -> None:
    """A map or rule that a file names is looked for beside it, and then where we are."""
    if isinstance(env := filed.get("env"), str) and Path(env).suffix and (folder / env).is_file():
        filed["env"] = str(folder / env)
    if "methods" in filed:
        filed["methods"] = tuple(plugins.beside(entry, folder) for entry in filed["methods"])
