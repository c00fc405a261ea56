"""Loads a user's rule or game from `file.py:name`, and tells when its code has changed."""

import ast
import hashlib
import inspect
import linecache
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from fastcliff.errors import InputError, unknown

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1]),
)


def is_reference(text: object) -> bool:
    """Whether `text` is meant as `file.py:name`."""
    return isinstance(text, str) and (".py:" in text or text.endswith(".py"))


def beside(entry: Any, folder: Path) -> Any:
    """`entry`, pointed into `folder` if it refers to a file that is there."""
    there = is_reference(entry) and (folder / entry.rpartition(":")[0]).is_file()
    return str(folder / entry) if there else entry


def load(reference: str) -> Any:
    """Run the file, and return what it defines under the name."""
    file, _, name = (part.strip() for part in reference.rpartition(":"))
    if not file.endswith(".py"):
        raise InputError(f"write {reference!r} as FILE.py:NAME")
    if not Path(file).is_file():
        raise InputError(f"there is no file {file}")
    module = ModuleType(f"fastcliff_plugin_{Path(file).stem}")
    module.__file__ = str(Path(file).resolve())
    sys.path.insert(0, str(Path(module.__file__).parent))  # As for a script: it has neighbours.
    sys.modules[module.__name__] = module  # Dataclasses look for it while the file runs.
    try:
        exec(compile(Path(file).read_bytes(), module.__file__, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{file} failed to load: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(0)
        del sys.modules[module.__name__]  # So that workers are sent its code, not its name.
    if name not in vars(module):
        raise unknown(f"name in {file}", name, (key for key in vars(module) if key[0] != "_"))
    return vars(module)[name]


def digest(thing: Any) -> str:
    """A fingerprint of a user's functions and all that they refer to, bar installed libraries."""
    return hashlib.sha256("\0".join(_parts(thing, {})).encode()).hexdigest()[:16]


def _parts(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    thing = getattr(thing, "py_func", thing)
    if thing is None or isinstance(thing, str | bytes | int | float):
        yield repr(thing)
    elif hasattr(thing, "tobytes") and not isinstance(thing, type):
        yield f"{thing.dtype}{thing.shape}{hashlib.sha256(thing.tobytes()).hexdigest()}"
    elif id(thing) not in seen:
        seen[id(thing)] = thing
        yield getattr(thing, "__name__", type(thing).__name__)
        for part in _contents(thing):
            yield from _parts(part, seen)


def _contents(thing: Any) -> list[Any]:
    if isinstance(thing, Mapping):
        return list(thing.items())
    if isinstance(thing, tuple | list):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(thing, key=repr)
    if isinstance(thing, staticmethod | classmethod) or inspect.ismethod(thing):
        return [thing.__func__, getattr(thing, "__self__", None)]
    if isinstance(thing, FunctionType):
        return _function_contents(thing) if _is_users(thing.__code__.co_filename) else []
    if isinstance(thing, ModuleType):
        file = getattr(thing, "__file__", None)
        return [Path(file).read_bytes()] if file and _is_users(file) else []
    if isinstance(thing, type):
        members = {k: v for k, v in vars(thing).items() if k[:2] != "__" or k == "__init__"}
        return [members, thing.__bases__] if _is_users_class(thing) else []
    made_here = type(thing).__module__.startswith("fastcliff") or _is_users_class(type(thing))
    return [type(thing), getattr(thing, "__dict__", None)] if made_here else []


def _is_users(file: str) -> bool:
    return not file.startswith(_LIBRARIES)


def _is_users_class(kind: type) -> bool:
    if kind.__module__ == "__main__" or kind.__module__ not in sys.modules:
        return True
    file = getattr(sys.modules[kind.__module__], "__file__", None)
    return file is not None and _is_users(file)


def _function_contents(function: FunctionType) -> list[Any]:
    codes = list(_nested(function.__code__))
    linecache.checkcache(function.__code__.co_filename)
    try:  # The syntax tree ignores comments and layout, and bytecode differs between Pythons.
        body: Any = ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
    except (OSError, SyntaxError):
        body = [(code.co_code, code.co_consts) for code in codes]
    names = sorted({name for code in codes for name in code.co_names})
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [body, names, used, cells, function.__defaults__]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
