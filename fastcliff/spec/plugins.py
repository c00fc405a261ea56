"""Loads a user's agent, game or problem from `file.py:name`."""

import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from fastcliff.errors import InputError, unknown
from fastcliff.spec.origins import describe_exception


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
    folder = str(Path(module.__file__).parent)
    sys.path.insert(0, folder)  # As for a script: it has neighbours.
    sys.modules[module.__name__] = module  # Dataclasses look for it while the file runs.
    try:
        exec(compile(Path(file).read_bytes(), module.__file__, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{file} failed to load: {describe_exception(error)}") from error
    finally:
        with suppress(ValueError):  # The file may have changed the path too.
            sys.path.remove(folder)
        del sys.modules[module.__name__]  # So that workers are sent its code, not its name.
    if name not in vars(module):
        raise unknown(f"name in {file}", name, (key for key in vars(module) if key[0] != "_"))
    return vars(module)[name]
