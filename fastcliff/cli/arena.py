"""`fastcliff arena`: train, gate, league, audit, show and export."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fastcliff.arena.options import AUDIT, GATE, LEAGUE, PLAYER, SHOW, TRAIN
from fastcliff.cli.declare import with_options
from fastcliff.cli.output import Format, FormatOption, print_rows, remark

app = typer.Typer(help="Learn games too large to tabulate, and measure it.", no_args_is_help=True)

_FOLDER = "A folder from `arena train`."
_PLAYER = "A folder from `arena train`, `random`, `greedy`, a game's policy, or `file.py:name`."
_MOST_SHOWN = 50


@app.command()
@with_options(TRAIN)
def train(
    file: Annotated[Path | None, typer.Argument(help="A TOML file; options override it.")] = None,
    style: FormatOption = Format.table,
    **given: Any,
) -> None:
    """Train a Monte Carlo table for every combination of the axes."""
    from fastcliff.arena.continuing import default_out, in_folder
    from fastcliff.arena.trained import TrainedTables
    from fastcliff.arena.training import describe
    from fastcliff.cli.progress import run_job

    job, options = describe(file, given)
    job, options = in_folder(job, options | {"out": options["out"] or default_out(job, options)})
    source = run_job(job, options, style)
    if source is None:
        return
    trained = TrainedTables(source)
    if len(trained):  # A shard may have had nothing to do.
        runs = source.read("runs")
        if style is Format.table:
            fixed = set(job.grid.kinds) - set(trained.varied)
            runs = runs.drop_columns(list(fixed)).slice(0, _MOST_SHOWN)
        print_rows(runs.to_pylist(), style)
    remark(f"{len(trained):,} table(s) in {source.path}; arena gate tests them.", style)


@app.command()
@with_options(GATE)
def gate(
    player: Annotated[str, typer.Argument(help=_PLAYER)],
    style: FormatOption = Format.table,
    **given: Any,
) -> None:
    """Test whether a player beats another on fresh games. Exits with 1 unless one passes."""
    from fastcliff.arena import gating

    report = gating.gate(player, **given)
    print_rows(_brief(report.rows, style, "against"), style)
    remark("\n".join(report.notes), style)
    if not report.passed:
        raise typer.Exit(1)


@app.command()
@with_options(LEAGUE)
def league(
    players: Annotated[list[str], typer.Argument(help=_PLAYER)],
    plot: Annotated[
        Path | None, typer.Option(help="Save the heat map: .png, .svg or .pdf.")
    ] = None,
    style: FormatOption = Format.table,
    **given: Any,
) -> None:
    """Play a round robin, and rank the players."""
    from fastcliff.arena import round_robin

    if plot is not None:
        from fastcliff.analysis.figures.style import image_format

        image_format(plot.suffix or plot.name)
    report = round_robin.league(*players, **given)
    if style is Format.table:
        _print_league(report)
    else:
        print_rows(report.rows, style)
    remark("\n".join(report.notes), style)
    if plot is not None:
        report.plot(plot)


@app.command()
@with_options(AUDIT)
def audit(
    folder: Annotated[str, typer.Argument(help=_PLAYER)],
    style: FormatOption = Format.table,
    **given: Any,
) -> None:
    """Show what each table holds, when it is used, and whether it helps."""
    from fastcliff.arena import auditing

    report = auditing.audit(folder, **given)
    rows = _brief(report.rows, style, "diagnosis")
    if style is Format.table and len(rows) <= 8:  # So many measures read better down than across.
        tables = {f"table {place}": row for place, row in enumerate(rows, 1)}
        rows = [{"measure": key} | {name: t[key] for name, t in tables.items()} for key in rows[0]]
    print_rows(rows, style)
    remark("\n".join(report.notes), style)


@app.command()
@with_options(SHOW)
def show(
    folder: Annotated[str, typer.Argument(help=_FOLDER)],
    style: FormatOption = Format.table,
    **given: Any,
) -> None:
    """Show what a table learned, in the game's own words."""
    from fastcliff.arena import publishing

    report = publishing.show(folder, **given)
    print_rows(report.rows, style)
    remark("\n".join(report.notes), style)


@app.command()
@with_options(PLAYER)
def export(
    folder: Annotated[str, typer.Argument(help=_FOLDER)],
    out: Annotated[
        Path | None, typer.Option(help="The JSON file; by default table.json in the folder.")
    ] = None,
    **given: Any,
) -> None:
    """Write a table as JSON, and beside it a reader that needs only the standard library."""
    from fastcliff.arena import publishing

    remark("\n".join(publishing.export(folder, out, **given).notes))


def _brief(rows: Sequence[Mapping[str, Any]], style: Format, *told: str) -> list[dict[str, Any]]:
    """A table leaves out the columns that the words below it give."""
    hidden = ("player", *told) if style is Format.table else ()
    return [{key: value for key, value in row.items() if key not in hidden} for row in rows]


def _print_league(report: Any) -> None:
    """Each pairing once, and then the ranking beside the matrix of win rates."""
    places = {row["player"]: place for place, row in enumerate(report.ranking)}
    once = [row for row in report.rows if places[row["player"]] < places[row["against"]]]
    standing = set(report.ranking[0]) - {"player"}
    print_rows([{k: v for k, v in row.items() if k not in standing} for row in once], Format.table)
    print()
    rates = [
        {f"v {place}": None if rate is None else round(rate, 2) for place, rate in enumerate(r, 1)}
        for r in report.win_rates
    ]
    print_rows([row | r for row, r in zip(report.ranking, rates, strict=True)], Format.table)
