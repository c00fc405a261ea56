"""Fingerprints of users' code, with everything that it refers to.

A digest has one or two halves. The first covers the user's own source files. The second is there
if anything else shapes the code: installed packages, closures, values read through modules,
special methods, and functions inside wrappers. Format version 1 stored the first half alone.
"""

import ast
import hashlib
import inspect
import linecache
import sys
import textwrap
from collections.abc import Iterator, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from pathlib import Path
from tokenize import TokenError
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from fastcliff.spec.origins import is_foundation, is_installed

HALF = 16
_ATOMS = str | bytes | int | float


def digest(thing: Any) -> str:
    """What results record. It ignores comments and layout, and is the same on every Python."""
    return _Walk(by_bytecode=False).digest(thing)


def compiled_digest(thing: Any) -> str:
    """What names a compiled kernel. It reads the loaded bytecode, and never a file."""
    return _Walk(by_bytecode=True).digest(thing)


def same_code(stored: str, current: str) -> bool:
    """Whether a digest in format version 1 agrees with `current`, as far as it can tell."""
    return stored in (current, current[:HALF])


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


class _Walk:
    def __init__(self, by_bytecode: bool) -> None:
        self.by_bytecode = by_bytecode
        self.seen: dict[int, tuple[int, Any]] = {}
        self.later: list[Any] = []
        """What belongs in the second half."""

    def digest(self, thing: Any) -> str:
        halves = [list(self.parts(thing))]
        if self.later:
            halves.append([part for item in self.later for part in self.parts(item)])
        return "".join(hashlib.sha256("\0".join(h).encode()).hexdigest()[:HALF] for h in halves)

    def parts(self, thing: Any) -> Iterator[str]:
        thing = getattr(thing, "py_func", thing)
        if thing is None or isinstance(thing, _ATOMS):
            yield repr(thing)
        elif hasattr(thing, "tobytes") and hasattr(thing, "dtype") and not isinstance(thing, type):
            yield f"{thing.dtype}{thing.shape}{hashlib.sha256(thing.tobytes()).hexdigest()}"
        elif id(thing) not in self.seen:
            self.seen[id(thing)] = len(self.seen), thing
            yield getattr(thing, "__name__", type(thing).__name__)
            for part in self.contents(thing):
                yield from self.parts(part)
            yield from ["end"] * self.by_bytecode
        elif self.by_bytecode:
            yield f"again {self.seen[id(thing)][0]}"

    def contents(self, thing: Any) -> list[Any]:
        if isinstance(thing, Mapping):
            return list(thing.items())
        if isinstance(thing, tuple | list):
            self.later += getattr(thing, "_fields", ())
            return list(thing)
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=repr)
        if isinstance(thing, staticmethod | classmethod) or inspect.ismethod(thing):
            return [thing.__func__, getattr(thing, "__self__", None)]
        if isinstance(thing, FunctionType):
            return self.function(thing)
        if isinstance(thing, ModuleType):
            own = _is_users_module(thing) and not self.by_bytecode
            return [Path(str(thing.__file__)).read_bytes()] if own else []
        return self.kind(thing) if isinstance(thing, type) else self.instance(thing)

    def function(self, function: FunctionType) -> list[Any]:
        cells = [_contents(cell) for cell in function.__closure__ or ()]
        if is_foundation(function.__globals__.get("__name__")):
            self.later += [*filter(_is_frozen, cells)]
            return []
        names = sorted({name for code in nested_code(function.__code__) for name in code.co_names})
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        self.later += _read_through_modules([*used, *cells], names, set())
        self.later += [function.__kwdefaults__] * bool(function.__kwdefaults__)
        body: Any = None if self.by_bytecode else _source(function)
        body = body or [
            (code.co_code, code.co_consts, *[code.co_names, code.co_varnames] * self.by_bytecode)
            for code in nested_code(function.__code__)
        ]
        if not is_installed(function.__code__.co_filename):
            return [body, names, used, cells, function.__defaults__]
        self.later.append([body, names, [*filter(_is_frozen, used)], cells, function.__defaults__])
        return []

    def kind(self, kind: type) -> list[Any]:
        members = {k: v for k, v in vars(kind).items() if k[:2] != "__" or k == "__init__"}
        if _extends_fastcliff(kind):
            self.later.append(list(map(str, inspect.get_annotations(kind).items())))
            self.later += [] if _is_users_class(kind) else [members, kind.__bases__]
        if not _is_users_class(kind):
            return []
        self.later += _special_methods(kind)
        return [members, kind.__bases__]

    def instance(self, thing: Any) -> list[Any]:
        kind = type(thing)
        ours = kind.__module__.partition(".")[0] == "fastcliff"
        if isinstance(thing, complex | range | slice | Enum | Fraction | Decimal):
            self.later.append(repr(thing))
        elif isinstance(thing, partial):
            self.later += [thing.func, thing.args, thing.keywords]
        elif isinstance(thing, property):
            self.later.append(thing.fget)
        elif isinstance(thing, cached_property):
            self.later.append(thing.func)
        elif isinstance(thing, SimpleNamespace) or (
            _extends_fastcliff(kind) and not _is_users_class(kind)
        ):
            self.later += [kind, vars(thing)]
        elif _is_users_class(kind):
            self.later += [getattr(thing, slot, None) for slot in getattr(kind, "__slots__", ())]
        elif not ours:
            self.later += _wrapped(thing)
        return [kind, getattr(thing, "__dict__", None)] if ours or _is_users_class(kind) else []


def _special_methods(kind: type) -> list[FunctionType]:
    """Those written in the class, besides `__init__`. Generated ones differ between Pythons."""
    return [
        member
        for name, member in vars(kind).items()
        if name[:2] == "__" and name != "__init__" and isinstance(member, FunctionType)
        if member.__code__.co_qualname.endswith(f"{kind.__name__}.{name}")
    ]


def _wrapped(thing: Any) -> list[FunctionType]:
    """The user's function inside a library's wrapper, such as `functools.cache`, if any."""
    attributes = getattr(thing, "__dict__", {})
    inner = attributes.get("__wrapped__", attributes.get("pyfunc"))  # As in `numpy.vectorize`.
    inner = getattr(inner, "py_func", inner)
    if isinstance(inner, FunctionType) and not is_installed(inner.__code__.co_filename):
        return [inner]
    return []


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # Its variable has no value yet.
        return None


def _read_through_modules(things: list[Any], names: list[str], seen: set[str]) -> list[Any]:
    """The present value of each `module.name` that code which uses these names could read."""
    found: list[Any] = []
    for module in things:
        if not isinstance(module, ModuleType) or is_foundation(module.__name__):
            continue
        if module.__name__ not in seen:
            seen.add(module.__name__)
            values = [vars(module)[name] for name in names if name in vars(module)]
            found += filter(_is_frozen, values) if not _is_users_module(module) else values
            found += _read_through_modules(values, names, seen)
    return found


def _is_frozen(thing: Any) -> bool:
    """Whether Numba could compile it in. A package's other objects may change as it runs."""
    kinds = _ATOMS | complex | tuple | FunctionType | ModuleType | Enum | type
    return isinstance(thing, kinds) or hasattr(thing, "py_func") or hasattr(thing, "tobytes")


def _is_users_module(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return file is not None and not is_installed(file)


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or module is None or _is_users_module(module)


def _extends_fastcliff(kind: type) -> bool:
    """Whether it is someone else's agent or building block."""
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return "fastcliff" in packages[1:] and packages[0] != "fastcliff"


def _source(function: FunctionType) -> str | None:
    """Its source without comments or layout; None unless that is surely what was loaded."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    try:
        text = ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
        if Path(code.co_filename).is_file():  # It may have been edited since.
            whole = "".join(linecache.getlines(code.co_filename))
            if _instructions(code) not in _functions_in(whole):
                return None
    except (OSError, SyntaxError, TokenError):
        return None
    return None if code.co_name == "<lambda>" and text.count("lambda") > 1 else text


def _instructions(code: CodeType) -> tuple[Any, ...]:
    constants = (_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.co_firstlineno, code.co_code, code.co_names, tuple(constants)


@lru_cache(maxsize=32)
def _functions_in(source: str) -> set[tuple[Any, ...]]:
    module = compile(source, "source", "exec", dont_inherit=True)
    return set(map(_instructions, nested_code(module)))
