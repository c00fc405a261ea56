"""`fastcliff sweep` and `fastcliff list`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastcliff.cli.analysis import print_summary
from fastcliff.cli.declare import with_options
from fastcliff.cli.output import Format, FormatOption, note, print_rows, remark
from fastcliff.cli.progress import run_job
from fastcliff.spec.methods import EXPLORATIONS, METHODS
from fastcliff.spec.schedules import FORMS
from fastcliff.training.description import OPTIONS, describe

app = typer.Typer()


@app.command()
@with_options(OPTIONS)
def sweep(
    file: Annotated[Path | None, typer.Argument(help="A TOML file of these options.")] = None,
    style: FormatOption = Format.table,
    **raw: Any,
) -> None:
    """Train every combination of the axes, write Parquet, and print a summary."""
    given = describe(file, raw)
    from fastcliff.envs.resolve import BUILT_IN
    from fastcliff.training.job import SweepJob

    job = SweepJob.of(given)
    if job.mdp.layout and job.mdp.name not in BUILT_IN and not given.get("quiet"):
        note(f"{job.mdp.name}: {job.mdp.description}")
    source = run_job(job, given, style)
    if source is not None and source.path is not None:
        print_summary(source, style)
        runs = (source.path / "runs").as_posix()
        remark(f"\nimport pandas as pd; runs = pd.read_parquet({runs!r})", style)


@app.command("list")
def list_names(style: FormatOption = Format.table) -> None:
    """List the environments, methods, explorations, schedules and games."""
    from fastcliff.arena.catalog import GAMES
    from fastcliff.envs.resolve import BUILT_IN

    kinds = {
        "environment": BUILT_IN,
        "method": {name: method.help for name, method in METHODS.items()},
        "exploration": {name: text for name, (text, _) in EXPLORATIONS.items()},
        "schedule": {form.usage: form.help for form in FORMS.values()},
        "game": GAMES,
    }
    rows = [
        {"kind": kind, "name": name, "description": text}
        for kind, entries in kinds.items()
        for name, text in entries.items()
    ]
    print_rows(rows, style)
