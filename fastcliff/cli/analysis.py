"""`show`, `summary`, `compare`, `best` and `plot`: from a results folder to a conclusion."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastcliff.analysis.figures.options import OPTIONS as PLOT_OPTIONS
from fastcliff.cli.declare import with_options
from fastcliff.cli.output import Format, FormatOption, print_rows, prints_unicode, remark
from fastcliff.errors import InputError
from fastcliff.spec.options import Option
from fastcliff.spec.sweep import AXES

if TYPE_CHECKING:
    from fastcliff.analysis.metrics import Metric
    from fastcliff.analysis.report import Report
    from fastcliff.analysis.selection import Selection
    from fastcliff.store.source import Source

app = typer.Typer()

MOST_ROWS = 200
"""After a sweep of more settings than this, the table holds only the best few."""

_SHOWN = dict.fromkeys(["env", *(axis.column for axis in AXES)])

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a sweep wrote.")]
MetricOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A column of runs, or auc_NAME for its mean over the checkpoints. Default: "
        "final_return; reward_rate under --steps; value_error for prediction.",
    ),
]
Overall = Annotated[
    bool, typer.Option("--overall", metavar="", help="Only the rows across all environments.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="SELECTOR", help="Only these runs, such as alpha=0.1,0.5 or seed=0-49."),
]
Side = Annotated[
    str | None, typer.Argument(help="A setting, such as sarsa,alpha=0.5, or a method to tune.")
]


def print_summary(source: "Source", style: Format = Format.table) -> None:
    """The table that follows a sweep."""
    from fastcliff.analysis.selection import Selection
    from fastcliff.analysis.summary import overview

    if source.missing == source.manifest.grid.size:  # A shard may have had no runs to do.
        return print_rows([], style)
    return _print(
        overview(Selection.of(source), MOST_ROWS if style is Format.table else None), style
    )


def _print(report: "Report", style: Format) -> None:
    table = style is Format.table
    if table:
        remark(report.title)
    print_rows(report.rows(brief=table), style)
    for line in [*(report.conclusions if table else []), *report.notes]:
        remark(line, style)


def _print_by_problem(
    selection: "Selection",
    each: "Callable[[], Report]",
    across: "Callable[[], Report]",
    overall: bool,
    style: Format,
) -> None:
    """A terminal gets both tables, where there are several problems. CSV and JSON hold one."""
    _print((across if overall else each)(), style)
    if not overall and style is Format.table and len(selection.problems) > 1:
        remark("")
        try:
            _print(across(), style)
        except InputError as error:
            remark(f"Nothing is said across the environments: {error}.")


def _metric(selection: "Selection", name: str | None) -> "Metric":
    from fastcliff.analysis.metrics import named

    return named(selection.source, name)


def _select(folder: Path, where: list[str] | None) -> "Selection":
    from fastcliff.analysis.results import load

    return load(folder).select(_joined(where))


def _joined(where: list[str] | None) -> str | None:
    from fastcliff.analysis.selectors import joined

    return joined(where or [])


@app.command()
@with_options(Option(name, f"The run's {name}.", str) for name in _SHOWN)
def show(
    folder: Folder, where: Where = None, style: FormatOption = Format.table, **axes: Any
) -> None:
    """Draw one run's greedy policy, with its path and return, or where it loops."""
    from fastcliff.analysis.results import load
    from fastcliff.analysis.run_text import facts

    run = load(folder).run(_joined(where), **{k: v for k, v in axes.items() if v is not None})
    if style is Format.table:
        remark(run.show(unicode=prints_unicode()))
    else:
        print_rows([facts(run)], style)


@app.command()
def summary(
    folder: Folder,
    metric: MetricOption = None,
    where: Where = None,
    style: FormatOption = Format.table,
) -> None:
    """One row per setting: mean, 95% interval, percentiles, and the runs that went wrong."""
    from fastcliff.analysis.summary import summary

    selection = _select(folder, where)
    _print(summary(selection, _metric(selection, metric)), style)


@app.command()
def compare(
    folder: Folder,
    a: Side = None,
    b: Side = None,
    metric: MetricOption = None,
    overall: Overall = False,
    where: Where = None,
    style: FormatOption = Format.table,
) -> None:
    """Compare settings, paired by seed: A with B, A with all others, or all pairs."""
    from fastcliff.analysis.compare import compare
    from fastcliff.analysis.overall import compare_overall

    selection = _select(folder, where)
    given = selection, a, b, _metric(selection, metric)
    reports = partial(compare, *given), partial(compare_overall, *given)
    _print_by_problem(selection, *reports, overall, style)


@app.command()
def best(
    folder: Folder,
    metric: MetricOption = None,
    contenders: Annotated[
        bool,
        typer.Option("--contenders", metavar="", help="Rank every setting, not only the winners."),
    ] = False,
    overall: Overall = False,
    where: Where = None,
    style: FormatOption = Format.table,
) -> None:
    """The best setting of each method, how sure that is, and its score on held-out seeds."""
    from fastcliff.analysis.best import best
    from fastcliff.analysis.overall import best_overall

    selection = _select(folder, where)
    given = selection, _metric(selection, metric), contenders
    _print_by_problem(
        selection, partial(best, *given), partial(best_overall, *given), overall, style
    )


def _text(help: str, *names: str, metavar: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


@app.command()
@with_options(PLOT_OPTIONS)
def plot(
    folder: Folder,
    out: Annotated[
        Path | None,
        _text("A .png, .svg or .pdf file, or a folder; DIR/figures by default.", metavar="PATH"),
    ] = None,
    image: Annotated[
        str | None, _text("png (the default), svg or pdf.", "--format", metavar="FORMAT")
    ] = None,
    where: Where = None,
    no_caption: Annotated[bool, _text("Drop the caption.", "--no-caption", metavar="")] = False,
    **options: Any,
) -> None:
    """Draw figures, and print the path of each file."""
    from fastcliff.analysis.figures.catalog import write
    from fastcliff.analysis.figures.request import Request
    from fastcliff.store.figures import FIGURES, record

    options |= {"caption": False} if no_caption else {}
    requests = Request.all_of(_select(folder, where), bool(where), **options)
    for path in write(requests, out or folder / FIGURES, image):
        record(folder, path)
        remark(str(path))
