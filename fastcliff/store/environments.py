"""What a folder records of each of its environments, and how to get one back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from fastcliff.store.source import Source

Key = frozenset[tuple[str, Any]]
FOLDER_COLUMN = "env_folder"
"""Tells apart environments of one name in joined folders. It is not an option of theirs."""


@dataclass(frozen=True)
class EnvironmentRecord:
    columns: Mapping[str, Any]
    """Its name under `env`, and each option that it was given under `env_<option>`."""
    digest: str
    max_steps: int
    """The steps at which its episodes were cut off."""
    kind: Literal["table", "family", "simulator"] = "table"
    """A family is drawn afresh for each seed."""
    file: str | None = None
    """The attachment that holds a table."""
    actions: int | None = None
    """The number of actions. Format 1 does not say."""

    @property
    def key(self) -> Key:
        return key_of(self.columns)

    @property
    def label(self) -> str:
        """Such as `cliff` or `cliff with slip=0.1`."""
        options = [f"{c.removeprefix('env_')}={v}" for c, v in self.columns.items() if c != "env"]
        return self.columns["env"] + " with " * bool(options) + ", ".join(options)


def is_environment_column(column: str) -> bool:
    return column == "env" or column.startswith("env_")


def key_of(setting: Mapping[str, Any]) -> Key:
    """What tells a setting's environment from the others."""
    return frozenset(
        item for item in setting.items() if is_environment_column(item[0]) and item[1] is not None
    )


def record_of(source: "Source", setting: Mapping[str, Any]) -> EnvironmentRecord:
    """The environment of `setting`: values by column, such as a row of `runs`."""
    records = source.manifest.environments_by_key
    return next(iter(records.values())) if len(records) == 1 else records[key_of(setting)]


def stored(source: "Source", setting: Mapping[str, Any], seed: int | None = None) -> bytes | None:
    """The environment of `setting`, for `MDP.from_bytes`. None if there is no one table to give.

    A problem that is drawn for each seed needs the seed, here or in `setting`. Only a built-in
    one is drawn again, because opening a folder runs nobody's code.
    """
    if not source.manifest.environments:
        return source.attachment("environment.npz")
    record, seed = record_of(source, setting), setting.get("seed") if seed is None else seed
    if record.file:
        return source.attachment(record.file)
    if record.kind != "family" or seed is None:
        return None
    from fastcliff.envs.catalog import PROBLEMS
    from fastcliff.envs.resolve import resolve

    options = {c.removeprefix("env_"): v for c, v in record.columns.items() if c != FOLDER_COLUMN}
    if (name := options.pop("env")) not in PROBLEMS:
        return None
    family: Any = resolve(name, options)
    return family.draw(int(seed)).to_bytes() if family.digest == record.digest else None
