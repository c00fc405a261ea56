"""One run in words: what `fastcliff show` prints."""

from typing import Any

import numpy as np

from fastcliff.analysis import missing
from fastcliff.analysis.report import counted
from fastcliff.analysis.route import Route, follow
from fastcliff.analysis.run_data import PROBABILITIES, RunData
from fastcliff.analysis.selectors import listing
from fastcliff.envs.drawing import arrow_key, arrow_map
from fastcliff.envs.mdp import MDP

MOST_STATES = 20
"""Where there is no map, this many of the most visited states are listed."""
MOST_STEPS = 40


def describe(run: RunData, unicode: bool) -> list[str]:
    """The lines that describe `run`."""
    head = [run.name, _training(run)]
    if run.metrics["diverged"]:
        return [*head, "Its values diverged, so it has no greedy policy. Try a smaller alpha."]
    route, mapped = route_of(run), run.model and run.model.map
    picture = _maps(run, route, unicode) if mapped else _state_table(run)
    outcome = [] if route is None else _loop(run, route) if route.loop else _path(run.mdp, route)
    return [*head, "", *picture, "", *outcome, *_worth(run)]


def route_of(run: RunData) -> Route | None:
    """None where no path ends or no greedy policy was learned, or there is no model to follow."""
    aimless = run.model is None or run.model.continuing or _predicts(run)
    return None if aimless or run.metrics["diverged"] else follow(run.mdp, run.policy)


def facts(run: RunData) -> dict[str, Any]:
    """The same as one row, for programs."""
    route = route_of(run)
    state = route.loop[0] if route and route.loop else None
    action = None if state is None else int(run.policy[state])
    return {
        **run.settings,
        **run.metrics,
        "actions" if _predicts(run) else "policy": (
            None if run.metrics["diverged"] else run.policy.tolist()
        ),
        "path": route and route.states,
        **{"loop_state": state, "loop_action": action},
        "loop_visits": None if state is None else int(run.visits[state, action]),
    }


def _predicts(run: RunData) -> bool:
    return "policy" in run.settings


def _training(run: RunData) -> str:
    metrics = run.metrics
    text, rate = counted(metrics["steps"], "step"), metrics.get("reward_rate")
    if not (run.model and run.model.continuing):
        text = f"{counted(metrics['episodes'], 'episode')}, {text}"
        if metrics["truncated"]:
            text += f", {counted(metrics['truncated'], 'episode')} cut off"
        if metrics["final_return"] is not None:
            text += f"; final return {metrics['final_return']:.6g}"
    return text if rate is None else f"{text}; reward per step {rate:.6g}"


def _heading(run: RunData) -> str:
    return "Likeliest actions" if PROBABILITIES in run.tables else "Greedy policy"


def _maps(run: RunData, route: Route | None, unicode: bool) -> list[str]:
    """The whole policy, and under it the same with only the route's arrows."""
    assert run.mdp.map is not None
    if _predicts(run):
        values = run.values.reshape(run.mdp.map.shape)
        return ["State values", *(" ".join(f"{value:>8.4g}" for value in row) for row in values)]
    rows, cells = arrow_map(run.mdp, run.policy, unicode), run.mdp.map.cells
    whole = [_heading(run), *rows, *arrow_key(run.mdp, unicode)]
    if route is None:
        return whole
    on_route, width, blank = set(route.states), len(cells[0]), "·" if unicode else "."
    traced = [
        "".join(
            drawn if cell not in ".F" or y * width + x in on_route else blank
            for x, (drawn, cell) in enumerate(zip(row, cells[y], strict=True))
        )
        for y, row in enumerate(rows)
    ]
    return [*whole, "", "Greedy path", *traced]


def _state_table(run: RunData) -> list[str]:
    visits, policy, values, mdp = run.visits.sum(axis=1), run.policy, run.values, run.model
    busiest = np.sort(np.argsort(-visits, kind="stable")[: min(MOST_STATES, np.sum(visits > 0))])
    columns = {"state": [mdp.state_name(s) if mdp else str(s) for s in busiest]}
    if not _predicts(run):
        columns["action"] = [mdp.action_name(a) if mdp else str(a) for a in policy[busiest]]
        if PROBABILITIES in run.tables:
            chances = run.tables[PROBABILITIES][busiest, policy[busiest]]
            columns["probability"] = [f"{chance:.3f}" for chance in chances]
    columns["value"] = [f"{value:.6g}" for value in values[busiest]]
    columns["visits"] = [f"{count:,}" for count in visits[busiest]]
    cells = [[name, *texts] for name, texts in columns.items()]
    padded = [[text.rjust(max(map(len, own)) + 2) for text in own] for own in cells]
    what = "State values" if _predicts(run) else _heading(run)
    heading = f"{what} in the {len(busiest)} most visited of {len(visits):,} states"
    return [heading, *map("".join, zip(*padded, strict=True))]


def _path(mdp: MDP, route: Route) -> list[str]:
    kind = "The greedy path" if route.certain else "The likeliest greedy path"
    return [f"{kind} takes {counted(len(route.states) - 1, 'step')}: {_steps(mdp, route)}"]


def _loop(run: RunData, route: Route) -> list[str]:
    policy, moves = run.policy, []
    for state in route.loop:
        tried = counted(int(run.visits[state, policy[state]]), "visit")
        action = run.mdp.action_name(policy[state])
        moves.append(f"{_place(run.mdp, state)}, action {action} ({tried})")
    verb = "loops" if route.certain else "can loop"
    cause = "stays where it is" if len(moves) == 1 else f"circles through {len(moves)} states"
    return [
        f"The greedy policy {verb} at {listing(moves, 6, '; then ')}: it {cause}.",
        f"The way there: {_steps(run.mdp, route)}",
    ]


def _worth(run: RunData) -> list[str]:
    metrics, lines = run.metrics, []
    if _predicts(run):
        error = metrics.get("value_error")
        return [] if error is None else [f"Root mean square error of the values: {error:.6g}."]
    episodic = run.model is not None and not run.model.continuing
    regret, gap = metrics.get("greedy_regret"), metrics.get("value_gap")
    if metrics.get("greedy_return") is not None:
        text = f"Greedy return {metrics['greedy_return']:.6g}{_shortfall(regret)}"
        if (finish := metrics.get("greedy_finish")) is not None and finish < 1 - 1e-9:
            text += f"; it finishes with probability {finish:.4g}"
        lines.append(text + ".")
    elif episodic and "greedy_return" in metrics:
        cause = missing.of_run("greedy_return", metrics)
        why = "may never finish, or take very long to" if cause == missing.LOOPED else f"is {cause}"
        lines.append(f"It has no greedy return, since it {why}.")
    if metrics.get("greedy_value") is not None and run.settings["gamma"] < 1:
        worth = f"{metrics['greedy_value']:.6g}{_shortfall(gap)}"
        lines.append(f"At gamma {run.settings['gamma']:g} its value is {worth}.")
    return lines


def _shortfall(gap: float | None) -> str:
    if gap is None:
        return ""
    return f", which is {gap:.6g} below the optimum" if gap > 1e-9 else ", the optimum"


def _steps(mdp: MDP, route: Route) -> str:
    shown = route.states[:MOST_STEPS]
    if mdp.map is None or mdp.state_labels:
        names = [mdp.state_name(state) for state in shown]
    else:
        names = ["({},{})".format(*divmod(state, mdp.map.columns)) for state in shown]
    steps = listing([*names, *route.states[MOST_STEPS:]], MOST_STEPS, " ")
    return "states " * (mdp.map is None) + steps


def _place(mdp: MDP, state: int) -> str:
    if mdp.map is None or mdp.state_labels:
        return f"state {mdp.state_name(state)}"
    return "row {}, column {}".format(*divmod(state, mdp.map.columns))
