"""Temporal-difference learning with a one-step rule, in either order, at any width."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import where
from fastcliff.kernels.parts import How
from fastcliff.kernels.rows import ARRAY, Row, Span, as_array
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.world import row_of, terminated
from fastcliff.spec.methods import OFFERS, asks


@inline
def backed_up(run: Run, ahead: Any) -> Any:
    """The last step's target, given the value of the state that it led to."""
    return where(terminated(run), run.reward, run.reward + run.settings.gamma * ahead)


@inline
def nudge(run: Run, job: Job, how: How, place: Any, target: Any) -> None:
    """Move a cell's value toward `target`."""
    value = job.q[place]
    job.q[place] = value + how.step_size(run, job, place) * (target - value)


@inline
def foresee(run: Run, job: Job, how: How, values: Row, weights: Row, action: Any) -> None:
    """Ask the rule. The compiler drops the offers that it does not take."""
    offers = values, values[action], action, run.epsilon, how.expected(run, values, weights)
    run.ahead = how.rule(*_taken(how, offers))


@inline
def update(run: Run, job: Job, how: How) -> None:
    """Choosing first: the next action has been drawn, on an episode's last step too."""
    nudge(run, job, how, run.taken, backed_up(run, run.ahead))


@inline
def foresee_and_update(run: Run, job: Job, how: How) -> None:
    how.refresh_epsilon(run, job, how)
    values = row_of(job.q, run.here, run.arrival, job, how)
    foresee(run, job, how, values, how.reweigh(run, job, how, values), 0)
    update(run, job, how)


@intrinsic
def _taken(typing: Any, how: Any, offers: Any) -> Any:
    """The offers that the rule asks for. A user's rule gets one run's row as an array."""
    places = [OFFERS.index(name) for name in asks(how.constants.rule)]
    array = how.constants.rule_takes_array and isinstance(offers[0], Span)
    kind = types.Tuple([ARRAY if array and not place else offers[place] for place in places])

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = [builder.extract_value(args[1], place) for place in range(len(offers))]
        if array:
            found[0] = as_array(context, builder, found[0])
        return context.make_tuple(builder, kind, [found[place] for place in places])

    return kind(how, offers), codegen
