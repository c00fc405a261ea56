"""Asks a game for its actions, and checks the answers of a user's."""

from typing import Any

from fastcliff.arena.core.layout import (
    BAD_COUNT,
    BAD_ID,
    BAD_LABEL,
    IDENTITY,
    ILLEGAL_NEAR,
    ILLEGAL_POLICY,
    POSITION,
    Fault,
    GameCode,
    Workspace,
)
from fastcliff.envs.game import NO_ACTION
from fastcliff.jit.functions import inline
from fastcliff.jit.words import unsigned


@inline
def check(work: Workspace, fine: bool, code: int, seat: int, value: int) -> None:
    if not fine:
        work.fault[0], work.fault[1], work.fault[2] = code, seat, value
        raise Fault


@inline
def list_legal(game: GameCode, work: Workspace, seat: int, by_position: bool) -> int:
    count = game.legal(work.state, seat, work.legal)
    if game.checked:
        check(work, 0 <= count <= len(work.legal), BAD_COUNT, seat, count)
    for place in range(count if game.checked or by_position else 0):
        action = work.legal[place]
        if game.checked:
            check(work, 0 <= action < game.actions, BAD_ID, seat, action)
        work.position[unsigned(action)] = place
    return count


@inline
def _is_legal(game: GameCode, work: Workspace, count: int, action: int) -> bool:
    if not 0 <= action < game.actions:
        return False
    place = work.position[action]
    return place < count and work.legal[unsigned(place)] == action


@inline
def policy_action(game: GameCode, work: Workspace, which: int, seat: int, count: int) -> int:
    """The action of the baseline or of another hand-written policy."""
    action = game.policy(which, work.state, seat)
    if game.checked and not _is_legal(game, work, count, action):
        action = game.correct(work.state, seat, action)
        work.fault[3] = which
        check(work, _is_legal(game, work, count, action), ILLEGAL_POLICY, seat, action)
    return action


@inline
def random_action(game: GameCode, work: Workspace, seat: int, rng: Any) -> int:
    count = list_legal(game, work, seat, False)
    return work.legal[rng.integers(count)] if count else NO_ACTION


@inline
def list_near(game: GameCode, work: Workspace, seat: int, count: int) -> int:
    size = game.near(work.state, seat, work.near)
    if game.checked:
        check(work, 0 < size <= len(work.near), BAD_COUNT, seat, size)
        for place in range(size):
            action = work.near[place]
            check(work, _is_legal(game, work, count, action), ILLEGAL_NEAR, seat, action)
    return size


@inline
def label_of(game: GameCode, work: Workspace, which: int, action: int) -> int:
    """An action's key in the table."""
    if which == IDENTITY:
        return action
    if which == POSITION:
        return work.position[action]
    label = game.label(which - 2, action)
    if game.checked:
        check(work, 0 <= label < game.actions, BAD_LABEL, 0, label)
    return label
