"""Q-learning on Cliff Walking with JAX's `vmap` and `scan`, given every advantage.

It hashes a counter in place of JAX's generator, keeps no visits or curves, and runs a fixed number
of steps, all of which count as work.
"""

from functools import partial

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
START, GOAL = 36, 47


def _hash(word):
    word = (word ^ word >> 16) * jnp.uint32(0x7FEB352D)
    word = (word ^ word >> 15) * jnp.uint32(0x846CA68B)
    return word ^ word >> 16


def _step(carry, _):
    """The last update is stored first, and every read follows it, so XLA need not copy tables."""
    q, counter, stale, updated, cell, total = carry
    q = q.at[stale].set(updated, mode="promise_in_bounds", unique_indices=True)
    state, action = cell >> 2, cell & 3
    row = jnp.clip(state // 12 + (action == 2) - (action == 0), 0, 3)
    to = row * 12 + jnp.clip(state % 12 + (action == 1) - (action == 3), 0, 11)
    fell, done = (to > START) & (to < GOAL), to == GOAL
    to, reward = jnp.where(fell | done, START, to), jnp.where(fell, -100, -1).astype(q.dtype)
    value, *values = (
        q.at[at].get(mode="promise_in_bounds") for at in (cell, *(4 * to + k for k in range(4)))
    )
    best = jnp.maximum(jnp.maximum(*values[:2]), jnp.maximum(*values[2:]))
    bits = _hash(counter)
    tied = [((bits >> 16 < 6554) | (each == best)).astype(jnp.uint32) for each in values]
    rank = (bits & 0xFFFF) * sum(tied) >> 16
    chosen = sum((sum(tied[: k + 1]) <= rank).astype(jnp.int32) for k in range(3))
    value += 0.5 * (reward + jnp.where(done, 0, best) - value)
    rest = counter + jnp.uint32(0x9E3779B9), cell, value, 4 * to + chosen, total + reward
    return jax.lax.optimization_barrier((q, *rest)), None


@partial(jax.jit, static_argnums=(1, 2, 3))
def _train(seeds, steps, dtype, unroll):
    def run(seed):
        zero, cell = jnp.zeros((), dtype), jnp.int32(4 * START)
        start = jnp.zeros(48 * 4, dtype), _hash(seed), cell, zero, cell, zero
        q, *_, total = jax.lax.scan(_step, start, length=steps, unroll=unroll)[0]
        return q[4 * START : 4 * START + 4].max(), total

    return jax.vmap(run)(seeds)


def train(runs, steps, dtype="float64", unroll=1):
    """Train, check that it learned the shortest path, and return the steps taken."""
    values, _ = _train(jnp.arange(runs, dtype=jnp.uint32), steps, dtype, unroll)
    assert abs(float(values.mean()) + 13) < 0.1
    return runs * steps
