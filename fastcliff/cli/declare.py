"""Gives a command one command-line option for each declared `Option`."""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

import typer

from fastcliff.spec.options import Axis, Option
from fastcliff.spec.values import flag

Command = TypeVar("Command", bound=Callable[..., None])


def with_options(options: Iterable[Option]) -> Callable[[Command], Command]:
    """Decorate a command whose `**given` receives each option's raw text, or None if absent."""

    def decorate(command: Command) -> Command:
        *fixed, _ = inspect.signature(command).parameters.values()
        signature = inspect.Signature([*fixed, *map(_parameter, options)])
        command.__signature__ = signature  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
        return command

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    axis, switch = isinstance(option, Axis), option.read is flag
    # An axis given twice means both lists, not the last one alone.
    kind: Any = bool if switch else list[str] if axis or option.repeats else str
    # Typer would put a default that is not the parameter's own in a second pair of brackets.
    default = "" if switch or option.default is None else f" Default: `{option.default}`."
    declaration = typer.Option(
        "--" + option.name.replace("_", "-"),
        help=option.help + default,
        metavar="" if switch else "LIST" if axis else "VALUE",
        show_default=False,
        rich_help_panel="Axes" if axis else "Settings",
    )
    annotation = Annotated[kind | None, declaration]
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
