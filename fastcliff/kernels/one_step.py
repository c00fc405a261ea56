"""Temporal-difference learning with a one-step rule, in either order, at any width."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import where
from fastcliff.kernels.rows import ARRAY, Row, Span, as_array
from fastcliff.kernels.state import How, Job, Run
from fastcliff.kernels.world import look, move, terminated
from fastcliff.spec.methods import OFFERS, asks


@inline
def backed_up(run: Run, ahead: Any) -> Any:
    """The last step's target, given the value of the state that it led to."""
    return where(terminated(run), run.reward, run.reward + run.settings.gamma * ahead)


@inline
def nudge(run: Run, job: Job, how: How, cell: Any, target: Any) -> None:
    """Move a cell's value toward `target`."""
    place = run.table + cell
    value = job.q[place]
    job.q[place] = value + how.step_size(run, job, cell) * (target - value)


@inline
def step(run: Run, job: Job, how: How) -> None:
    how.before_move(run, job, how)
    move(run, job, how)
    how.after_move(run, job, how)


@inline
def choose_and_update(run: Run, job: Job, how: How) -> None:
    """The next action is drawn before the update, and on an episode's last step too."""
    how.refresh_epsilon(run, job, how)
    cell, values = run.cell, look(run, job, how)
    action = how.choose(run, job, how, values)
    run.cell = run.row + action
    nudge(run, job, how, cell, backed_up(run, _ahead(run, job, how, values, action)))


@inline
def update(run: Run, job: Job, how: How) -> None:
    how.refresh_epsilon(run, job, how)
    nudge(run, job, how, run.cell, backed_up(run, _ahead(run, job, how, look(run, job, how), 0)))


@inline
def _ahead(run: Run, job: Job, how: How, values: Row, action: Any) -> Any:
    """The rule's answer. The compiler drops the offers that it does not take."""
    offers = values, values[action], action, run.epsilon, how.expected(run, job, how, values)
    return how.rule(*_taken(how, offers))


@intrinsic
def _taken(typing: Any, how: Any, offers: Any) -> Any:
    """The offers that the rule asks for. For one run, `values` becomes an array."""
    places = [OFFERS.index(name) for name in asks(how.constants.rule)]
    kind = types.Tuple([ARRAY if isinstance(offers[i], Span) else offers[i] for i in places])

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = [builder.extract_value(args[1], place) for place in range(len(offers))]
        if isinstance(offers[0], Span):
            found[0] = as_array(context, builder, found[0])
        return context.make_tuple(builder, kind, [found[place] for place in places])

    return kind(how, offers), codegen
