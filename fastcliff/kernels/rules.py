"""One-step rules. Each returns the value of the next state; see `fastcliff.rule`."""

from fastcliff.jit.cache import inline
from fastcliff.jit.struct import Real
from fastcliff.kernels.rows import Row
from fastcliff.kernels.vocabulary import row_max


@inline
def q_learning(values: Row) -> Real:
    """The best next value, whatever is done next (Watkins, 1989)."""
    return row_max(values)


@inline
def sarsa(chosen: Real) -> Real:
    """The value of the action that is taken next (Rummery and Niranjan, 1994)."""
    return chosen


@inline
def expected_sarsa(expected: Real) -> Real:
    """The mean next value under the exploring policy (van Seijen et al., 2009)."""
    return expected
