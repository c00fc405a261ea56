"""The options of `solve`. Importing them costs nothing."""

from fastcliff.envs.options import GAMMA, read_time_limit
from fastcliff.spec.options import Option
from fastcliff.spec.values import Number

OPTIONS = (
    GAMMA,
    Option("epsilon", "Also find the best policy that explores this often.", Number(0, 1)),
    Option("horizon", "A limit on the steps; by default there is none.", read_time_limit),
)
