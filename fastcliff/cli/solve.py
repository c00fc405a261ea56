"""`fastcliff solve` and `fastcliff evaluate`: exact answers about an environment."""

import math
from typing import TYPE_CHECKING, Any

import typer

from fastcliff.cli.declare import with_options
from fastcliff.cli.output import Format, FormatOption, print_rows, prints_unicode, remark
from fastcliff.envs.options import ENV, ENV_OPTION
from fastcliff.exact.options import OPTIONS, POLICY, SEED, STATES
from fastcliff.spec.options import Option, parse

if TYPE_CHECKING:
    from numpy import ndarray

    from fastcliff.envs.mdp import MDP
    from fastcliff.exact.solve import PolicyValues, Solution

app = typer.Typer()

_LARGEST_MAP, _LONGEST_LIST = 200, 1_000
_SOLVE = (ENV, ENV_OPTION, *OPTIONS, SEED, STATES)
_EVALUATE = (POLICY, *(option for option in _SOLVE if option.name != "epsilon"))


@app.command()
@with_options(_SOLVE)
def solve(style: FormatOption = Format.table, **given: Any) -> None:
    """Find the optimal value and policy exactly, by dynamic programming."""
    mdp, row, by_state, options = _read(_SOLVE, given)

    from fastcliff.exact import solve as exact

    found = exact.solve(mdp, **options)
    policies = {"Optimal policy": found.policy}
    names = ["optimal_value"] if found.gains is None else ["optimal_gain"]
    numbers = {"optimal": found.optimal_value}
    if found.epsilon_greedy_policy is not None and found.epsilon_greedy_value is not None:
        policies["Best epsilon-greedy policy"] = found.epsilon_greedy_policy
        names += ["epsilon", "epsilon_greedy_value"]
        numbers["epsilon-greedy"] = found.epsilon_greedy_value
    rows = _state_rows(mdp, found, found.policy) if by_state else [row | _summary(found, names)]
    print_rows(rows, style)
    _print_remarks(mdp, found, style)
    for kind, value in numbers.items():
        _explain(f"The {kind} value", value, "a policy", "every policy", style)
    if style is Format.table and not by_state:
        for title, policy in policies.items():
            _print_policy(title + " (its first step)" * bool(found.horizon), mdp, policy)


@app.command()
@with_options(_EVALUATE)
def evaluate(style: FormatOption = Format.table, **given: Any) -> None:
    """Find the value of a fixed policy exactly."""
    mdp, row, by_state, options = _read(_EVALUATE, given)

    from fastcliff.exact import solve as exact

    row["policy"] = options.pop("policy", POLICY.default)
    found = exact.evaluate(mdp, row["policy"], **options)
    names = ["value"] if found.gains is None else ["gain"]
    print_rows(_state_rows(mdp, found) if by_state else [row | _summary(found, names)], style)
    _print_remarks(mdp, found, style)
    _explain("The value", found.value, "the policy", "the policy", style)


def _read(
    declared: tuple[Option, ...], given: dict[str, Any]
) -> tuple["MDP", dict[str, Any], bool, dict[str, Any]]:
    """The MDP, the columns that name it, whether to list its states, and the other options."""
    options = parse(declared, given)

    from fastcliff.exact.api import mdp_of

    env = options.pop("env", ENV.default), options.pop("env_option", {}), options.pop("seed", None)
    mdp, seed = mdp_of(*env)
    row = {"env": mdp.name} | ({} if seed is None else {"seed": seed})
    return mdp, row, options.pop("states", False), options


def _summary(found: "Solution | PolicyValues", names: list[str]) -> dict[str, Any]:
    criterion = ["gamma", "horizon"] if found.gains is None else []
    return {name: getattr(found, name) for name in criterion + names}


def _state_rows(
    mdp: "MDP", found: "Solution | PolicyValues", policy: "ndarray | None" = None
) -> list[dict[str, Any]]:
    """A row for each state in which the agent can come to act."""
    from fastcliff.exact.reduce import reachable_model

    columns = {"value": found.values}
    if found.gains is not None:
        columns = {"gain": found.gains, "bias": found.values}
    rows = []
    for state in sorted(reachable_model(mdp)[1].tolist()):
        row: dict[str, Any] = {"state": mdp.state_name(state) if mdp.state_labels else state}
        if policy is not None:
            action, named = int(policy[state]), mdp.action_labels or mdp.map
            row["action"] = mdp.action_name(action) if named else action
        rows.append(row | {name: float(column[state]) for name, column in columns.items()})
    return rows


def _print_remarks(mdp: "MDP", found: "Solution | PolicyValues", style: Format) -> None:
    remark(f"{mdp.name}: {mdp.description}", style)
    if found.gains is not None:
        if not mdp.continuing:
            words = "No time limit is applied, and an episode that has ended earns 0 for ever."
            remark(f"This is not a continuing task. {words}", style)
    elif mdp.time_limit and not (found.horizon or mdp.horizon):
        remark(f"The time limit is not applied; --horizon {mdp.time_limit} applies it.", style)


def _explain(subject: str, value: float, some: str, every: str, style: Format) -> None:
    if math.isfinite(value):
        return
    if math.isnan(value):
        why = f"unbounded or undefined: {every} may go on gaining and losing for ever"
    elif value > 0:
        why = f"unbounded: {some} can go on gaining for ever"
    else:
        why = f"unbounded below: {every} may go on losing for ever"
    remark(f"{subject} is {why}. Give --gamma below 1, --horizon or --average.", style)


def _print_policy(title: str, mdp: "MDP", policy: "ndarray") -> None:
    from fastcliff.envs.drawing import arrow_key, arrow_map
    from fastcliff.exact.reduce import reachable_model

    if mdp.map and max(mdp.map.shape) <= _LARGEST_MAP:
        starts = " or ".join(map(mdp.action_name, sorted(set(policy[mdp.start > 0].tolist()))))
        rows = arrow_map(mdp, policy, prints_unicode())
        first = f"; from S, {starts}" if any("S" in row for row in rows) else ""
        remark("\n".join([f"\n{title}{first}:", *rows, *arrow_key(mdp, prints_unicode())]))
    elif mdp.n_states > _LONGEST_LIST:
        print(f"\n{title}: too large to print; --states lists it.")
    elif mdp.state_labels or mdp.action_labels:
        print(f"\n{title}:")
        states = sorted(reachable_model(mdp)[1].tolist())
        named = [{"state": mdp.state_name(s), "action": mdp.action_name(policy[s])} for s in states]
        print_rows(named, Format.table)
    else:
        print(f"\n{title}, as the action in each state:")
        for state in range(0, mdp.n_states, 25):
            print(f"{state:>4}:", *policy[state : state + 25])
