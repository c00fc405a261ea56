"""n-step SARSA (Sutton and Barto, 2018, section 7.2). The last n cells and rewards form a ring."""

from fastcliff.jit.cache import inline
from fastcliff.jit.threads import stopped
from fastcliff.kernels.one_step import backed_up, nudge
from fastcliff.kernels.parts import How, Learner
from fastcliff.kernels.state import Job, Run


@inline
def n_step_sarsa(run: Run, job: Job, how: How) -> None:
    newest = run.length & job.ints_size - 1
    run.ints[newest], run.reals[newest] = run.taken, run.reward
    if run.length >= run.settings.n_step:
        _update(run, job, how, run.settings.n_step)


@inline
def update_the_rest(run: Run, job: Job, how: How) -> None:
    """The last cells of an episode have shorter returns. If it was cut off, they bootstrap."""
    for steps in range(min(run.settings.n_step - 1, run.length), 0, -1):
        if not stopped(job.monitor):
            _update(run, job, how, steps)


@inline
def _update(run: Run, job: Job, how: How, steps: int) -> None:
    """Update the cell that was taken `steps` steps ago."""
    ring = job.ints_size - 1
    target = backed_up(run, job.q[run.aim])
    for back in range(1, steps):
        target = run.reals[run.length - back & ring] + run.settings.gamma * target
    nudge(run, job, how, run.ints[run.length - steps + 1 & ring], target)


def _ring(cells: int, longest: int, n_step: int) -> tuple[int, int]:
    size = 1 << min(longest, n_step).bit_length()
    return size, size


N_STEP_SARSA = Learner(n_step_sarsa, True, close=update_the_rest, memory=_ring)
