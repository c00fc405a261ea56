"""What a folder holds, as JSON, and how one sweep relates to another."""

import hashlib
import json
import platform
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fastcliff import __version__
from fastcliff.errors import InputError
from fastcliff.spec.grid import MOST_RUNS, Block, Grid

FORMAT = 1
TABLES = ("runs", "curves", "tables")


class NewerFormat(InputError):
    """Written by a later fastcliff, so not even `--overwrite` knows what belongs to it."""


def _versions() -> dict[str, str]:
    loaded: list[str] = [name for name in ("numba", "numpy", "pyarrow") if name in sys.modules]
    libraries = {name: sys.modules[name].__version__ for name in loaded}
    return {"fastcliff": __version__, "python": platform.python_version(), **libraries}


@dataclass(frozen=True)
class Manifest:
    """The fields mean what they do in `execution.job.Job`."""

    kind: str
    subject: tuple[str, str]
    grids: tuple[Grid, ...]
    """Every grid that was run here, oldest first. A part counts its runs in one of them."""
    settings: Mapping[str, Any]
    code: Mapping[str, str]
    keep: tuple[str, ...]
    versions: Mapping[str, str] = field(default_factory=_versions)

    @property
    def grid(self) -> Grid:
        """The whole sweep, which contains all the other grids."""
        return max(self.grids, key=lambda grid: grid.size)

    @property
    def digest(self) -> str:
        """The same for two descriptions of the same rows, whatever their order."""
        grid = self.grid
        values = {column: sorted(grid.values[column]) for column in filter(grid.uses, grid.values)}
        seeds = _grid_fields(grid)["seeds"]
        facts = [self.kind, self.subject, self.settings, self.code, self.keep, values, seeds]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def difference(self, asked: "Manifest") -> str | None:
        """Why `asked` cannot share this folder; None if it resumes, extends or lies within it."""
        if unlike := first_difference(self._facts(), asked._facts()):
            return unlike
        for name in self.code:
            if asked.code.get(name, self.code[name]) != self.code[name]:
                return f"the code of {name} has changed"
        dropped, added = asked.grid.lacks(self.grid), self.grid.lacks(asked.grid)
        return (
            f"only it has {dropped}, and only this one has {added}" if dropped and added else None
        )

    def joined(self, asked: "Manifest") -> "Manifest":
        """This manifest once `asked`, which has no `difference`, has run in its folder."""
        if asked.grid in self.grids:
            return self
        return replace(self, grids=(*self.grids, asked.grid), code={**self.code, **asked.code})

    def _facts(self) -> dict[str, Any]:
        column, name = self.subject
        settings = {f"the digest of {k}" if k == column else k: v for k, v in self.settings.items()}
        return {"kind": self.kind, column: name, **settings, "keep": ",".join(self.keep)}

    def to_json(self) -> bytes:
        grids = [_grid_fields(grid) for grid in self.grids]
        fields = {"format": "fastcliff", "format_version": FORMAT, **vars(self), "grids": grids}
        return json.dumps(fields, indent=1).encode() + b"\n"

    @classmethod
    def from_json(cls, text: bytes, origin: object) -> "Manifest":
        try:
            fields = json.loads(text)
            if fields["format"] == "fastcliff" and fields["format_version"] <= FORMAT:
                return cls._from_fields(fields)
            newer = fields["format"] == "fastcliff"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            newer = False
        if newer:
            raise NewerFormat(
                f"{origin} has format version {fields['format_version']}, and fastcliff "
                f"{__version__} reads up to {FORMAT}; upgrade fastcliff"
            )
        raise InputError(f"{origin} is damaged, or is not a fastcliff manifest")

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> "Manifest":
        column, name = fields["subject"]
        grids, keep = tuple(map(_grid, fields["grids"])), tuple(fields["keep"])
        if not 0 < max(grid.size for grid in grids) <= MOST_RUNS:
            raise ValueError("grids")
        if keep[0] != "runs" or not set(keep) <= set(TABLES):  # These become paths.
            raise ValueError("keep")
        settings, code, versions = (dict(fields[key]) for key in ("settings", "code", "versions"))
        return cls(fields["kind"], (column, name), grids, settings, code, keep, versions)


def first_difference(there: Mapping[str, Any], here: Mapping[str, Any]) -> str | None:
    """In words; None if the two agree."""
    for name in {**there, **here}:
        if (theirs := there.get(name)) != (ours := here.get(name)):
            return f"{name.replace('_', '-')} is {_shown(theirs)} there and {_shown(ours)} here"
    return None


def _shown(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= 60 else text[:57] + "..."


def _grid_fields(grid: Grid) -> dict[str, Any]:
    return {
        "kinds": grid.kinds,
        "values": grid.values,
        "seeds": [[span[0], span[-1]] for span in grid.seeds],
        "blocks": [asdict(block) for block in grid.blocks],
    }


def _grid(fields: Mapping[str, Any]) -> Grid:
    return Grid(
        dict(fields["kinds"]),
        {column: tuple(values) for column, values in fields["values"].items()},
        tuple(range(first, last + 1) for first, last in fields["seeds"]),
        tuple(Block(dict(block["names"]), tuple(block["numeric"])) for block in fields["blocks"]),
    )
