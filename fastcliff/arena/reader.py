"""Plays a table that `fastcliff arena export` wrote. It needs only Python's standard library.

table = json.loads(Path("table.json").read_text())
action = choose(table, key(state, me), legal_actions, baseline(state, me))
"""

import dataclasses
import hashlib
import math
from enum import Enum
from types import MemberDescriptorType
from typing import Any


def choose(
    table: Any, key: Any, legal: Any, fallback: Any = None, near: Any = None, action_key: Any = None
) -> Any:
    """The table's action, or else `fallback`, which is the baseline's action if there is one.

    Pass the list `near` and the function `action_key` if the table was trained with them.
    """
    if (table["explored"] == "near" and near is None) or (
        table["own_action_key"] and not action_key
    ):
        raise ValueError(f"this table needs: {table['usage']}")
    legal, cells = list(legal), table["cells"].get(str(id_of(key, 64)), {})

    def cell(action: Any) -> Any:
        label = legal.index(action) if table["action_key"] == "position" else action
        return cells.get(str(id_of(action_key(action) if table["own_action_key"] else label, 31)))

    known = [action for action in (near if table["explored"] == "near" else legal) if cell(action)]
    if table["rule"] == "cautious":  # A cell is a mean and its squared standard error.
        mean, error = cell(fallback) or (math.inf, 0)
        known = [a for a in known if cell(a)[0] - mean > table["z"] * math.sqrt(cell(a)[1] + error)]
    return max(known, key=lambda action: cell(action)[0], default=fallback)


def id_of(value: Any, bits: int) -> int:
    """A key's id (64 bits, signed) or an action's (31): a whole number itself, or else a hash."""
    value = _plain(value)
    if isinstance(value, int) and (-(2**63) <= value < 2**63 if bits == 64 else 0 <= value < 2**31):
        return value
    text, kind = (value, b"") if isinstance(value, str) else (text_of(value), b"value")
    digest = hashlib.blake2b(text.encode(), digest_size=8, person=kind).digest()
    return (
        int.from_bytes(digest, "little", signed=True)
        if bits == 64
        else int.from_bytes(digest, "little") >> 33
    )


def text_of(value: Any) -> str:
    """Like `repr`, but the same for equal values, and in every process."""
    value, kind = _plain(value), type(value)
    if isinstance(value, tuple | list):
        return f"({', '.join(map(text_of, value))})"
    if isinstance(value, frozenset | set | dict):
        items = value.items() if isinstance(value, dict) else value
        return f"{{{', '.join(sorted(map(text_of, items)))}}}"
    if hasattr(value, "__dataclass_fields__"):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        return kind.__name__ + text_of([getattr(value, name) for name in names])
    if kind.__repr__ is object.__repr__:  # It would give the object's address.
        members = (member for base in kind.__mro__ for member in vars(base).values())
        slots = [m.__name__ for m in members if isinstance(m, MemberDescriptorType)]
        fields = {name: getattr(value, name, None) for name in slots}
        fields.update(getattr(value, "__dict__", {}))
        if not fields:
            raise ValueError(f"give the class {kind.__name__} a __repr__ that says what it is")
        return kind.__name__ + text_of(fields)
    text = f"{kind.__name__}.{value.name}" if isinstance(value, Enum) else repr(value)
    if " at 0x" in text and not isinstance(value, str | bytes):
        raise ValueError(f"{text} holds an address, which differs in every process; use a name")
    return text


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return int(value) if isinstance(value, int | float) and value % 1 == 0 else value
