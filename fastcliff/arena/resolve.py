"""Finds the game that a user names, and tells whether stored tables belong to it."""

import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from fastcliff.arena.catalog import GAMES
from fastcliff.arena.engine import BUILT_IN, Engine
from fastcliff.arena.probing import probed
from fastcliff.envs.game import Function, Game
from fastcliff.errors import InputError
from fastcliff.spec import plugins
from fastcliff.spec.digests import digest, same_code
from fastcliff.spec.values import one_of, slug
from fastcliff.store.manifest import Manifest

_ADAPTERS = {"openspiel": "openspiel", "open-spiel": "openspiel", "pettingzoo": "petting_zoo"}


def built_in(name: str) -> Game:
    module = one_of("game", GAMES)(name).replace("-", "_")
    return import_module(f"fastcliff.arena.games.{module}").GAME


def find(game: Any, uncompiled: bool = False) -> Engine:
    """`game` is a built-in name, `file.py:name`, `openspiel:NAME`, `pettingzoo:NAME` or a `Game`.

    No game is played, so the engine is not yet `ready`.
    """
    if game is None:
        raise InputError(f"name a game with --game: {', '.join(GAMES)}, or file.py:name")
    found = _load(game.strip()) if isinstance(game, str) else game
    if not isinstance(found, Game):
        raise InputError(f"{game} is a {type(found).__name__}, not a fastcliff.arena.Game")
    ours = found.name in GAMES and found is built_in(found.name)
    if ours and not uncompiled:
        return _built_in_engine(found.name)
    digests = {"game": BUILT_IN} if ours else _digests(found)
    reference = str(Path(game.strip()).absolute()) if plugins.is_reference(game) else None
    return Engine(found, digests, found.compiled and not uncompiled, ours, reference)


@cache
def _built_in_engine(name: str) -> Engine:
    return Engine(built_in(name), {"game": BUILT_IN}, compiled=True, trusted=True)


def with_policies(engine: Engine, policies: Mapping[str, Function]) -> Engine:
    """`engine`, whose game has these hand-written players too."""
    if not policies:
        return engine
    game = replace(engine.game, policies={**engine.game.policies, **policies})
    digests = {f"policy {name}": digest(function) for name, function in policies.items()}
    return replace(engine, game=game, digests={**engine.digests, **digests}, trusted=False)


def ready(engine: Engine) -> Engine:
    """`engine`, once a user's game has been seen to compile and to repeat."""
    return engine if engine.digest == BUILT_IN else probed(engine)


def resolve(game: Any, uncompiled: bool = False) -> Engine:
    return ready(find(game, uncompiled))


def _load(text: str) -> Any:
    scheme, colon, rest = text.partition(":")
    if colon and slug(scheme) in _ADAPTERS:
        return import_module(f"fastcliff.arena.{_ADAPTERS[slug(scheme)]}").adapt(rest.strip())
    return plugins.load(text) if plugins.is_reference(text) else built_in(text)


def _digests(game: Game) -> dict[str, str]:
    """Keys and players have digests of their own, so that a new one keeps the old tables."""
    code = game.functions
    rules = [code.pop(name, None) for name in ("reset", "legal", "step")]
    shape = game.players, game.actions, game.size, game.dtype.name, game.time_limit
    whole = shape, rules, game.new_state, game.result == "last"
    if _is_adapted(game):  # Its name gives its rules, and its functions are our own.
        return {
            "game": digest(game.name),
            **{n: digest(f) for n, f in code.items() if not _is_ours(f)},
        }
    return {"game": digest(whole), **{name: digest(function) for name, function in code.items()}}


def _is_ours(function: Function) -> bool:
    return getattr(function, "__module__", None) == "fastcliff.arena.openspiel"


def _is_adapted(game: Game) -> bool:
    return _is_ours(game.step) and _is_ours(game.reset)


def mismatch(manifest: Manifest, engine: Engine) -> str | None:
    """Why the tables of a folder are not this game's; None if they are."""
    name, stored = engine.game.name, manifest.settings["game"]
    if manifest.subject[1] != name:
        return f"was trained on {manifest.subject[1]}, not on {name}"
    if is_format_1(manifest):
        same = stored == engine.digest or _is_adapted(engine.game)
        changed = [] if same or _has_format_1_digest(engine.game, stored) else [name]
    else:
        parts = {k: v for k, v in manifest.code.items() if not k.startswith(("policy ", "seed"))}
        changed = [name] * (stored != engine.digest)
        changed += [f"its {part}" for part in parts if parts[part] != engine.digests.get(part)]
    return f"was trained earlier, and the code of {changed[0]} has changed" if changed else None


def is_format_1(manifest: Manifest) -> bool:
    """Whether the folder was begun in format 1, whose one digest covers all of a game's code."""
    return "update" not in manifest.settings


def _has_format_1_digest(game: Game, stored: str) -> bool:
    """Whether `stored` fits the game, or the game without its last keys, which may be newer."""
    for count in range(len(game.state_keys), 0, -1):
        for labels in range(len(game.action_keys), -1, -1):
            names = ["reset", "legal", "step", "baseline", "near"]
            names += [f"key {name}" for name in game.state_keys][:count]
            names += [f"action key {name}" for name in game.action_keys][:labels]
            code = {name: game.functions[name] for name in names if name in game.functions}
            bound = [_bound(function) for function in (*code.values(), game.new_state)]
            shape = game.players, game.actions, game.size
            if same_code(stored, digest((shape, code, game.new_state, bound))):
                return True
    return False


def _bound(function: Any) -> Any:
    if isinstance(function, partial):
        return function.func, function.args, function.keywords
    cells = getattr(getattr(function, "py_func", function), "__closure__", None)
    return [cell.cell_contents for cell in cells or ()]


def packed(engine: Engine) -> tuple[Any, ...]:
    """What a worker needs: the game itself, and its file in case that cannot travel."""
    import cloudpickle

    fields = {
        n: getattr(engine, n) for n in ("digests", "compiled", "trusted", "reference", "seconds")
    }
    try:
        game = cloudpickle.dumps(engine.game)
    except Exception:
        if engine.reference is None:
            raise
        game = b""
    return game, engine.game.result, list(engine.game.policies), fields


def unpacked(game: bytes, result: Any, policies: list[str], fields: dict[str, Any]) -> Engine:
    with suppress(*(Exception,) * (fields["reference"] is not None)):
        return Engine(pickle.loads(game), **fields)
    found = find(fields["reference"])
    added = [name for name in policies if name not in found.game.policies]
    found = with_policies(found, {name: plugins.load(name) for name in added})
    if found.digests != fields["digests"]:
        raise InputError(f"the code of {found.game.name} is not the same on a worker as here")
    return Engine(replace(found.game, result=result), **fields)
