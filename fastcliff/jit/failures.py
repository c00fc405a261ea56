"""Reduces what goes wrong in a user's code to one line, with the file and line that caused it."""

import json
import re
from typing import Any, NamedTuple

from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError

from fastcliff.spec.origins import describe_exception, place

COMPILE_ERRORS = NumbaError, UnsupportedBytecodeError
_MARK = "fastcliff failure: "
_UNHELPFUL = ("Failed in", "During:", "- Resolution failure", "Internal error at")
_ATTRIBUTES = {
    "Step": "; it has state, action, reward, next_state, terminated, truncated and next_action",
    "rng": "; it has random, uniform, integers, normal, standard_normal, gamma, beta and choice",
}


class Failure(NamedTuple):
    """Numba passes an error outward as text, wrapped again at each call. This survives that."""

    cause: str
    place: str | None = None
    final: bool = False
    """Whether it is a mistake in any way of compiling the code."""

    def error(self) -> TypingError:
        return TypingError(_MARK + json.dumps(self))

    def __str__(self) -> str:
        return self.cause + (f" ({self.place})" if self.place else "")


def refuse(cause: str) -> TypingError:
    """The error for code that is being typed and cannot work."""
    return Failure(cause, final=True).error()


def failure_of(error: BaseException, in_users_code: bool = False) -> Failure:
    """The innermost cause. If no line is known yet and this code is a user's, it gives the line."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    marked = re.search(f"{_MARK}(.*)", text)
    found = Failure(*json.loads(marked[1])) if marked else Failure(_numbas_cause(text))
    location: Any = getattr(error, "loc", None)
    if found.place or not in_users_code or not getattr(location, "line", 0):
        return found
    return found._replace(place=place(location.filename, location.line))


def describe_failure(error: BaseException) -> str:
    """One line for a compile error or an exception in a user's code."""
    compiling = isinstance(error, COMPILE_ERRORS)
    return str(failure_of(error, True)) if compiling else describe_exception(error)


def _numbas_cause(text: str) -> str:
    if call := re.search(r"No implementation of function.*\s+>>> (.*)", text):
        return f"Numba cannot compile {call[1].strip()}"
    if name := re.search(r"Untyped global name '(\w+)'", text):
        return f"Numba cannot compile {name[1]}"
    if name := re.search(r"Unknown attribute '(\w+)' of type (\w+)", text):
        owner = "rng" if name[2].startswith("Generator_") else name[2]
        return f"{owner} has no attribute {name[1]!r}{_ATTRIBUTES.get(owner, '')}"
    if "function that may escape" in text:
        return "a lambda cannot use the variables around it; write a loop"
    if "list(undefined)" in text:
        return "an empty list has no type; keep steps in a History, and numbers in a Table"
    lines = (line.strip() for line in text.splitlines())
    return next((x for x in lines if x and not x.startswith(_UNHELPFUL)), "unknown").rstrip(".:")
