"""One run in words: what `fastcliff show` prints."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastcliff.analysis import absence
from fastcliff.analysis.report import counted
from fastcliff.analysis.route import Route, follow
from fastcliff.analysis.selectors import listing
from fastcliff.envs.drawing import MOVE_NAMES, arrow_map
from fastcliff.envs.mdp import MDP

if TYPE_CHECKING:
    from fastcliff.analysis.run import Run

MOST_STATES = 20
"""Where there is no map, this many of the most visited states are listed."""
MOST_STEPS = 40


def account(run: "Run", unicode: bool) -> list[str]:
    """The lines that describe `run`."""
    head = [run.name, _training(run.metrics)]
    if run.metrics["diverged"]:
        return [*head, "Its values diverged, so it has no greedy policy. Try a smaller alpha."]
    route = follow(run.mdp, run.policy)
    picture = _state_table(run) if run.mdp.layout is None else _maps(run, route, unicode)
    outcome = _loop(run, route) if route.loop else _path(run, route)
    return [*head, "", *picture, "", *outcome, _worth(run.metrics)]


def facts(run: "Run") -> dict[str, Any]:
    """The same as one row, for programs."""
    diverged = run.metrics["diverged"]
    route = Route([], [], True) if diverged else follow(run.mdp, run.policy)
    state = route.loop[0] if route.loop else None
    action = None if state is None else int(run.policy[state])
    return {
        **run.settings,
        **run.metrics,
        "policy": None if diverged else run.policy.tolist(),
        "path": None if diverged else route.states,
        **{"loop_state": state, "loop_action": action},
        "loop_visits": None if state is None else int(run.visits[state, action]),
    }


def _training(metrics: dict[str, Any]) -> str:
    text = f"{counted(metrics['episodes'], 'episode')}, {counted(metrics['steps'], 'step')}"
    if metrics["truncated"]:
        text += f", {counted(metrics['truncated'], 'episode')} cut off"
    final = metrics["final_return"]
    return text if final is None else f"{text}; final return {final:.6g}"


def _maps(run: "Run", route: Route, unicode: bool) -> list[str]:
    """The whole policy, and beside it the same with only the route's arrows."""
    assert run.mdp.layout is not None
    rows, cells = arrow_map(run.mdp, run.policy, unicode), run.mdp.layout.cells
    on_route, width, blank = set(route.states), len(cells[0]), "·" if unicode else "."
    traced = [
        "".join(
            drawn if cell not in ".F" or y * width + x in on_route else blank
            for x, (drawn, cell) in enumerate(zip(row, cells[y], strict=True))
        )
        for y, row in enumerate(rows)
    ]
    return ["Greedy policy", *rows, "", "Greedy path", *traced]


def _state_table(run: "Run") -> list[str]:
    visits, policy = run.visits.sum(axis=1), run.policy
    busiest = np.sort(np.argsort(-visits, kind="stable")[: min(MOST_STATES, np.sum(visits > 0))])
    lines = [f"Greedy policy in the {len(busiest)} most visited of {len(visits):,} states"]
    lines.append(f"{'state':>7} {'action':>7} {'value':>12} {'visits':>12}")
    return lines + [
        f"{s:>7} {policy[s]:>7} {run.q[s, policy[s]]:>12.6g} {visits[s]:>12,}" for s in busiest
    ]


def _path(run: "Run", route: Route) -> list[str]:
    kind = "The greedy path" if route.certain else "The likeliest greedy path"
    return [f"{kind} takes {counted(len(route.states) - 1, 'step')}: {_steps(run.mdp, route)}"]


def _loop(run: "Run", route: Route) -> list[str]:
    policy, moves = run.policy, []
    for state in route.loop:
        tried = counted(int(run.visits[state, policy[state]]), "visit")
        moves.append(f"{_place(run.mdp, state)}, {_action(run.mdp, policy[state])} ({tried})")
    verb = "loops" if route.certain else "can loop"
    cause = "stays where it is" if len(moves) == 1 else f"circles through {len(moves)} states"
    return [
        f"The greedy policy {verb} at {listing(moves, 6, '; then ')}: it {cause}.",
        f"The way there: {_steps(run.mdp, route)}",
    ]


def _worth(metrics: dict[str, Any]) -> str:
    if metrics["greedy_return"] is None:
        cause = absence.of_run("greedy_return", metrics)
        why = "may never finish" if cause == absence.LOOPED else f"is {cause}"
        return f"It has no greedy return, since it {why}."
    text = f"Greedy return {metrics['greedy_return']:.6g}"
    if (regret := metrics["greedy_regret"]) is not None:
        text += f", which is {regret:.6g} below the optimum" if regret > 1e-9 else ", the optimum"
    if metrics["greedy_finish"] < 1 - 1e-9:
        text += f"; it finishes with probability {metrics['greedy_finish']:.4g}"
    return text + "."


def _steps(mdp: MDP, route: Route) -> str:
    if mdp.layout is None:
        return "states " + listing(route.states, MOST_STEPS, " ")
    cells = ["({},{})".format(*divmod(state, mdp.layout.columns)) for state in route.states]
    return listing(cells, MOST_STEPS, " ")


def _place(mdp: MDP, state: int) -> str:
    if mdp.layout is None:
        return f"state {state}"
    return "row {}, column {}".format(*divmod(state, mdp.layout.columns))


def _action(mdp: MDP, action: int) -> str:
    return f"action {action if mdp.layout is None else MOVE_NAMES[mdp.layout.moves[action]]}"
