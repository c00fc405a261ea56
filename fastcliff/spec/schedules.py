"""Schedules for ε and α, as users write them and as kernels take them."""

from enum import IntEnum
from typing import Any, NamedTuple

from fastcliff.errors import InputError
from fastcliff.spec.values import Number, one_of


class Shape(IntEnum):
    CONSTANT = 0
    LINEAR = 1
    EXP = 2
    VISITS = 3


class Form(NamedTuple):
    usage: str
    help: str
    parameters: tuple[tuple[str, Number, float | None], ...] = ()
    """For each: its field of `Schedule`, its reader, and its default."""


FORMS = {
    "constant": Form("constant", "The value throughout."),
    "linear": Form(
        "linear[:END]",
        "Falls to END (0) as the budget is spent.",
        (("end", Number(0, 1), 0.0),),
    ),
    "exp": Form(
        "exp:RATE[:FLOOR]",
        "Multiplied by RATE after each episode, down to FLOOR (0).",
        (("rate", Number(0, 1, above=True), None), ("end", Number(0, 1), 0.0)),
    ),
    "visits": Form(
        "visits[:POWER]",
        "Divided by n**POWER (1), where n counts visits of the state (ε) or the cell (α).",
        (("rate", Number(0, above=True), 1.0),),
    ),
}


class Schedule(NamedTuple):
    shape: Shape
    end: float = 0.0
    """Where `linear` ends, or the floor of `exp`."""
    rate: float = 1.0
    """The factor of `exp`, or the power of `visits`."""

    @classmethod
    def parse(cls, raw: Any) -> "Schedule":
        head, *given = (part.strip() for part in str(raw).split(":"))
        name = one_of("schedule", FORMS)(head)
        usage, _, parameters = FORMS[name]
        required = sum(default is None for _, _, default in parameters)
        if not required <= len(given) <= len(parameters):
            raise InputError(f"write the schedule {raw!r} as {usage}")
        fields = {
            field: read(given[place] if place < len(given) else default)
            for place, (field, read, default) in enumerate(parameters)
        }
        return cls(Shape[name.upper()], **fields)

    def __str__(self) -> str:
        """The one spelling that results hold: defaults are left out."""
        name = self.shape.name.lower()
        changed = (
            repr(getattr(self, field)).removesuffix(".0")
            for field, _, default in FORMS[name].parameters
            if getattr(self, field) != default
        )
        return ":".join([name, *changed])


def read_schedule(raw: Any) -> str:
    """A schedule's canonical name."""
    return str(Schedule.parse(raw))
