"""`show`, `summary`, `compare`, `best` and `plot`: from a results folder to a conclusion."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastcliff.analysis import metrics
from fastcliff.cli.declare import with_options
from fastcliff.cli.output import Format, FormatOption, print_rows, remark
from fastcliff.spec.options import Option
from fastcliff.spec.sweep import AXES

if TYPE_CHECKING:
    from fastcliff.analysis.report import Report
    from fastcliff.analysis.selection import Selection
    from fastcliff.store.source import Source

app = typer.Typer()

MOST_ROWS, TOP_ROWS = 200, 20
"""After a sweep of more settings than the first, the table holds only the best few."""

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a sweep wrote.")]
MetricOption = Annotated[
    str, typer.Option(metavar="NAME", help=f"One of {', '.join(metrics.METRICS)}.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="SELECTOR", help="Only these runs, such as alpha=0.1,0.5 or seed=0-49."),
]
Side = Annotated[str | None, typer.Argument(help="One setting, such as method=sarsa,alpha=0.5.")]


def print_summary(source: "Source", style: Format = Format.table) -> None:
    """The table that follows a sweep."""
    import numpy as np

    from fastcliff.analysis.selection import Selection
    from fastcliff.analysis.summary import overview

    if source.missing == source.manifest.grid.size:  # A shard may have had no runs to do.
        return print_rows([], style)
    report = overview(Selection.of(source))
    if style is Format.table and len(report) > MOST_ROWS:
        report.notes.append(
            f"These are the {TOP_ROWS} highest means of {len(report):,} settings; "
            "`fastcliff summary` lists all, and `fastcliff best` allows for luck."
        )
        report = report.take(np.argsort(-report.columns["mean"])[:TOP_ROWS])
    return _print(report, style)


def _print(report: "Report", style: Format) -> None:
    table = style is Format.table
    if table:
        remark(report.title)
    print_rows(report.rows(brief=table), style)
    for line in [*(report.conclusions if table else []), *report.notes]:
        remark(line, style)


def _select(folder: Path, where: list[str] | None) -> "Selection":
    from fastcliff.analysis.results import load

    return load(folder).select(_joined(where))


def _joined(where: list[str] | None) -> str | None:
    from fastcliff.analysis.selectors import joined

    return joined(where or [])


@app.command()
@with_options(Option(axis.column, f"The run's {axis.column}.", str) for axis in AXES)
def show(
    folder: Folder, where: Where = None, style: FormatOption = Format.table, **axes: Any
) -> None:
    """Draw one run's greedy policy, with its path and return, or where it loops."""
    from fastcliff.analysis.account import facts
    from fastcliff.analysis.results import load

    run = load(folder).run(_joined(where), **{k: v for k, v in axes.items() if v is not None})
    if style is Format.table:
        remark(run.show(unicode=(sys.stdout.encoding or "utf").lower().startswith("utf")))
    else:
        print_rows([facts(run)], style)


@app.command()
def summary(
    folder: Folder,
    metric: MetricOption = metrics.DEFAULT,
    where: Where = None,
    style: FormatOption = Format.table,
) -> None:
    """One row per setting: mean, 95% interval, percentiles, and the runs that went wrong."""
    from fastcliff.analysis.summary import summary

    _print(summary(_select(folder, where), metrics.named(metric)), style)


@app.command()
def compare(
    folder: Folder,
    a: Side = None,
    b: Side = None,
    metric: MetricOption = metrics.DEFAULT,
    where: Where = None,
    style: FormatOption = Format.table,
) -> None:
    """Compare settings, paired by seed: A with B, A with all others, or all pairs."""
    from fastcliff.analysis.compare import compare

    _print(compare(_select(folder, where), a, b, metrics.named(metric)), style)


@app.command()
def best(
    folder: Folder,
    metric: MetricOption = metrics.DEFAULT,
    contenders: Annotated[
        bool,
        typer.Option("--contenders", metavar="", help="Rank every setting, not only the winners."),
    ] = False,
    where: Where = None,
    style: FormatOption = Format.table,
) -> None:
    """The best setting of each method, how sure that is, and its score on held-out seeds."""
    from fastcliff.analysis.best import best

    _print(best(_select(folder, where), metrics.named(metric), contenders), style)


def _text(help: str, *names: str, metavar: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


@app.command()
def plot(
    folder: Folder,
    kind: Annotated[
        list[str] | None,
        _text(
            "curves, sensitivity, heatmap, distribution or policy; else all that suit.",
            metavar="LIST",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        _text("A .png, .svg or .pdf file, or a folder; DIR/figures by default.", metavar="PATH"),
    ] = None,
    image: Annotated[
        str | None, _text("png (the default), svg or pdf.", "--format", metavar="FORMAT")
    ] = None,
    metric: MetricOption = metrics.DEFAULT,
    where: Where = None,
    x: Annotated[
        str | None, _text("An axis of the sweep; for curves, episode or step.", metavar="NAME")
    ] = None,
    y: Annotated[str | None, _text("A heat map's second axis.", metavar="NAME")] = None,
    smooth: Annotated[
        str | None, _text("Episodes or steps in each point of a curve.", metavar="N")
    ] = None,
    ylim: Annotated[str | None, _text("The metric's range.", metavar="LOW,HIGH")] = None,
    title: Annotated[str | None, _text("A heading for the figure.", metavar="TEXT")] = None,
) -> None:
    """Draw figures, and print the path of each file."""
    from fastcliff.analysis.figures.catalog import write
    from fastcliff.analysis.figures.request import Request
    from fastcliff.store.figures import FIGURES, record

    request = Request.of(
        _select(folder, where), metric=metric, x=x, y=y, smooth=smooth, ylim=ylim, title=title
    )
    for path in write(request, kind, out or folder / FIGURES, image):
        record(folder, path)
        remark(str(path))
