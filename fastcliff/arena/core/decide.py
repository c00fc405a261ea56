"""How a player chooses one action."""

import math
from typing import Any

from fastcliff.arena.core.actions import label_of, list_legal, list_near, policy_action
from fastcliff.arena.core.layout import (
    EXPLORED,
    FROM_TABLE,
    LISTED,
    MERGED,
    NO_BETTER,
    POSITION,
    TOO_FEW,
    UNSEEN,
    GameCode,
    Workspace,
)
from fastcliff.arena.core.sparse import cell_at, find
from fastcliff.envs.game import NO_ACTION
from fastcliff.jit.functions import inline
from fastcliff.jit.words import unsigned

ONE_SIDED_Z = 1.645


@inline
def _index_labels(work: Workspace, slot: Any) -> None:
    for index in range(slot["start"], slot["start"] + slot["count"]):
        work.where[unsigned(cell_at(work.cells, index)["label"])] = index


@inline
def _cell(work: Workspace, slot: Any, label: int) -> int:
    """The cell of `label` in the block just indexed; -1 if it has none."""
    index = work.where[unsigned(label)]
    inside = slot["start"] <= index < slot["start"] + slot["count"]
    return index if inside and cell_at(work.cells, index)["label"] == label else -1


@inline
def _trusted_cell(work: Workspace, player: Any, slot: Any, label: int) -> int:
    """Like `_cell`, but only if it has enough visits."""
    index = _cell(work, slot, label)
    return (
        index if index >= 0 and cell_at(work.cells, index)["visits"] >= player["min_visits"] else -1
    )


@inline
def _best_mean(
    game: GameCode, work: Workspace, player: Any, slot: Any, options: Any, size: int
) -> tuple[int, int]:
    """The first option with the highest mean, and the cause."""
    best, chosen, which = -math.inf, NO_ACTION, player["action_key"]
    for place in range(size):
        index = _trusted_cell(work, player, slot, label_of(game, work, which, options[place]))
        if index >= 0:
            mean = cell_at(work.cells, index)["mean"]
            chosen = options[place] if mean > best else chosen
            best = mean if mean > best else best
    return chosen, TOO_FEW if chosen == NO_ACTION else FROM_TABLE


@inline
def _squared_error(cell: Any) -> float:
    return cell["squares"] / max(1, cell["visits"] - 1) / cell["visits"]


@inline
def _beats(cell: Any, other: Any) -> bool:
    error = math.sqrt(_squared_error(cell) + _squared_error(other))
    return cell["mean"] - other["mean"] > ONE_SIDED_Z * error


@inline
def _cautious(
    game: GameCode, work: Workspace, player: Any, slot: Any, options: Any, size: int, baseline: int
) -> tuple[int, int]:
    """The option with the highest mean among those that beat the baseline, and the cause."""
    which = player["action_key"]
    base = _trusted_cell(work, player, slot, label_of(game, work, which, baseline))
    if base < 0:
        return NO_ACTION, TOO_FEW
    best, chosen, cause = cell_at(work.cells, base)["mean"], NO_ACTION, TOO_FEW
    for place in range(size):
        index = _trusted_cell(work, player, slot, label_of(game, work, which, options[place]))
        if index >= 0 and index != base:
            cause, cell = NO_BETTER, cell_at(work.cells, index)
            if cell["mean"] > best and _beats(cell, cell_at(work.cells, base)):
                best, chosen = cell["mean"], options[place]
    return chosen, cause if chosen == NO_ACTION else FROM_TABLE


@inline
def _explores(work: Workspace, player: Any, slot: Any, rng: Any) -> bool:
    epsilon = player["epsilon"]
    if player["epsilon_power"] > 0:
        visits = 1.0
        for index in range(slot["start"], slot["start"] + slot["count"]):
            visits += cell_at(work.cells, index)["visits"]
        epsilon /= math.pow(visits, player["epsilon_power"])
    return epsilon > 0 and rng.random() < epsilon


@inline
def _first_alike(game: GameCode, work: Workspace, which: int, options: Any, place: int) -> int:
    """The first option that shares its label with the one at `place`."""
    if which > POSITION:
        label = label_of(game, work, which, options[place])
        for earlier in range(place):
            if label_of(game, work, which, options[earlier]) == label:
                return options[earlier]
    return options[place]


@inline
def _choose(
    game: GameCode, work: Workspace, player: Any, seat: int, count: int, slot: Any, rng: Any
) -> tuple[int, int]:
    """The action that exploration or the table picks, if any, and the cause."""
    _index_labels(work, slot)
    options = work.near if player["near"] else work.legal
    size = list_near(game, work, seat, count) if player["near"] else count
    if _explores(work, player, slot, rng):
        place = rng.integers(size)
        return _first_alike(game, work, player["action_key"], options, place), EXPLORED
    if slot["count"] == 0:
        return NO_ACTION, UNSEEN
    if player["cautious"]:
        baseline = policy_action(game, work, player["policy"], seat, count)
        return _cautious(game, work, player, slot, options, size, baseline)
    return _best_mean(game, work, player, slot, options, size)


@inline
def _count_merged(game: GameCode, work: Workspace, who: int, count: int) -> None:
    """Tally the legal actions, and those that hide behind another with the same label."""
    which = work.players[who]["action_key"]
    work.tally[who, LISTED] += count
    for place in range(count):
        alike = _first_alike(game, work, which, work.legal, place)
        work.tally[who, MERGED] += alike != work.legal[place]


@inline
def _fall_back(
    game: GameCode, work: Workspace, player: Any, seat: int, count: int, rng: Any
) -> int:
    if player["random_fallback"]:
        return work.legal[rng.integers(count)]
    return policy_action(game, work, player["policy"], seat, count)


@inline
def _log_move(work: Workspace, seat: int, key: int, slot: Any, label: int, action: int) -> None:
    move = work.trail[seat, unsigned(work.lengths[seat])]
    move["key"], move["label"], move["action"] = key, label, action
    move["cell"] = _cell(work, slot, label)
    work.lengths[seat] += 1


@inline
def decide(game: GameCode, work: Workspace, who: int, seat: int, rng: Any) -> int:
    """The action of player `who` in `seat`, if it is to move."""
    player = work.players[who]
    count = 1  # A built-in game where all move at once need not list what nobody looks at.
    if game.checked or not game.simultaneous or player["needs_legal"]:
        count = list_legal(game, work, seat, player["action_key"] == POSITION)
    if count == 0:
        return NO_ACTION
    if not player["tabled"]:
        return _fall_back(game, work, player, seat, count, rng)
    if player["counts_merged"]:
        _count_merged(game, work, who, count)
    key = game.key(player["state_key"], work.state, seat)
    slot = find(work.slots, player["first_slot"], player["bits"], key)
    action, cause = _choose(game, work, player, seat, count, slot, rng)
    work.tally[who, cause] += 1
    if action == NO_ACTION:
        action = _fall_back(game, work, player, seat, count, rng)
    if game.sums_rewards:
        work.trail[seat, unsigned(work.lengths[seat])]["paid"] = work.paid[0]
    _log_move(work, seat, key, slot, label_of(game, work, player["action_key"], action), action)
    return action
