"""Each learner as a Numba user would write it: one run after another under prange, on PCG32."""

import math
from functools import cache

import numba
import numpy as np
from numba import uint32, uint64

part = numba.njit(forceinline=True, error_model="numpy", _nrt=False)
ALPHA, EPSILON, LAMBDA, N, PLANNING = 0.5, 0.1, 0.8, 4, 5


@part
def pcg32(rng):
    old = rng[0]
    rng[0] = old * uint64(6364136223846793005) + rng[1]
    mixed, turn = uint32((old >> uint64(18) ^ old) >> uint64(27)), uint32(old >> uint64(59))
    return np.int64(uint32(mixed >> turn | mixed << (uint32(32) - turn & uint32(31))))


@part
def uniform(rng):
    return pcg32(rng) * 2.0**-32


@part
def below(rng, count):
    return pcg32(rng) * count >> 32


@part
def top(q, state, actions):
    best = q[state, 0]
    for action in range(1, actions):
        best = q[state, action] if q[state, action] > best else best
    return best


def tables(mdp):
    """Next states, cumulative probabilities, rewards and ends as [S, A, K]; and the starts."""
    places = np.minimum(
        mdp.offsets[:-1, None] + np.arange(np.diff(mdp.offsets).max()), mdp.offsets[1:, None] - 1
    ).reshape(mdp.n_states, mdp.n_actions, -1)
    sums, starts = np.cumsum(mdp.probability[places], 2), np.flatnonzero(mdp.start)
    return mdp.next_state[places], sums, mdp.reward[places], mdp.terminated[places], starts


def train(mdp, method, runs, episodes, threads=1, max_steps=None, **variant):
    """Train, and return the steps taken."""
    numba.set_num_threads(threads)
    returns, limit = np.empty((runs, episodes)), max_steps or mdp.time_limit or 100_000
    arrays = tables(mdp)
    return _loop(method, *arrays[0].shape[1:], **variant)(*arrays, mdp.gamma, limit, returns)


@cache
def _loop(
    method,
    actions,
    branches,
    exploration="epsilon-greedy",
    schedule="constant",
    order="choose-first",
):
    softmax, ucb, double = exploration == "softmax", exploration == "ucb", method == "double-q"
    sarsa, expected, dyna = method == "sarsa", method == "expected-sarsa", method == "dyna-q"
    traced, watkins, n_step = method.endswith("lambda"), method == "q-lambda", method[0] == "n"
    monte_carlo, mean = method.startswith("mc"), method == "mc"
    by_visits, linear, decaying = (schedule == name for name in ("visits", "linear", "exp:0.99"))
    first = order == "choose-first" and not (double or dyna or monte_carlo)
    counted = ucb or by_visits or dyna

    @part
    def choose(q, other, visits, state, epsilon, scores, rng):
        seen = 1
        if ucb or by_visits:
            for action in range(actions):
                seen += visits[state, action]
        if softmax:
            best, total = top(q, state, actions), 0.0
            for action in range(actions):
                total += math.exp(q[state, action] - best)
                scores[action] = total
            drawn, choice = uniform(rng) * total, 0
            while choice < actions - 1 and scores[choice] <= drawn:
                choice += 1
            return choice
        if not ucb and uniform(rng) < (epsilon / seen if by_visits else epsilon):
            return below(rng, actions)
        best, ties, choice, spread = -math.inf, 0, 0, math.log(seen) if ucb else 0.0
        for action in range(actions):
            value = q[state, action] + other[state, action] if double else q[state, action]
            if ucb:
                tries = visits[state, action]
                value = value + math.sqrt(spread / tries) if tries else math.inf
            if value > best:
                best, ties, choice = value, 1, action
            elif value == best:
                ties += 1
                if below(rng, ties) == 0:
                    choice = action
        return choice

    @numba.njit(error_model="numpy")
    def run(nexts, sums, rewards, ends, starts, gamma, limit, returns, seed):
        shape, steps, known, epsilon = (len(nexts), actions), 0, 0, EPSILON
        size = shape[0] * actions
        rng = np.array([seed * 0x1E3779B97F4A7C15 + 1, 2 * seed + 1]).view(np.uint64)
        q, other = np.zeros(shape), np.zeros(shape if double else (0, 0))
        visits = np.zeros(shape if counted or mean else (0, 0), np.int64)
        flat, scores, room = q.reshape(size), np.empty(actions), limit if monte_carlo else size + N
        cells, gains = np.empty(room, np.int64), np.empty(room)
        marks = np.zeros(size if monte_carlo or dyna else 0, np.int64)
        for episode in range(len(returns)):
            state = starts[below(rng, len(starts))] if len(starts) > 1 else starts[0]
            if linear:
                epsilon = EPSILON * (1 - episode / len(returns))
            elif decaying and episode:
                epsilon *= 0.99
            action = choose(q, other, visits, state, epsilon, scores, rng) if first else 0
            total, length, live, done, next_action = 0.0, 0, 0, False, 0
            while not done and length < limit:
                if not first:
                    action = choose(q, other, visits, state, epsilon, scores, rng)
                k = 0
                if branches > 1:
                    drawn = uniform(rng)
                    while k < branches - 1 and sums[state, action, k] <= drawn:
                        k += 1
                to, reward = nexts[state, action, k], rewards[state, action, k]
                done, cell = ends[state, action, k], state * actions + action
                if counted:
                    visits[state, action] += 1
                if first:
                    next_action = choose(q, other, visits, to, epsilon, scores, rng)
                discount = 0.0 if done else gamma
                alpha = ALPHA / visits[state, action] if by_visits else ALPHA
                if monte_carlo:
                    cells[length] = -1 if marks[cell] == episode + 1 else cell
                    marks[cell], gains[length] = episode + 1, reward
                elif double:
                    if pcg32(rng) & 1:
                        ahead = other[to, q[to].argmax()]
                        q[state, action] += alpha * (reward + discount * ahead - q[state, action])
                    else:
                        ahead = q[to, other[to].argmax()] * discount
                        other[state, action] += alpha * (reward + ahead - other[state, action])
                elif n_step:
                    cells[length % N], gains[length % N] = cell, reward
                    last = length if done or length + 1 == limit else length - N + 1
                    for begun in range(max(0, length - N + 1), last + 1):
                        target = 0.0 if done else q[to, next_action]
                        for step in range(length, begun - 1, -1):
                            target = gains[step % N] + gamma * target
                        flat[cells[begun % N]] += alpha * (target - flat[cells[begun % N]])
                elif traced:
                    ahead = top(q, to, actions) if watkins else q[to, next_action]
                    greedy, error = q[to, next_action] == ahead, reward + discount * ahead
                    error, kept = alpha * (error - flat[cell]), 0
                    for place in range(live):
                        if cells[place] != cell:
                            flat[cells[place]] += error * gains[place]
                            cells[kept], gains[kept] = cells[place], gains[place] * gamma * LAMBDA
                            kept += gains[kept] >= 1e-9
                    flat[cell] += error
                    cells[kept], gains[kept] = cell, gamma * LAMBDA
                    live = kept + 1 if greedy else 0
                else:
                    ahead = q[to, next_action] if sarsa else top(q, to, actions)
                    if expected:
                        summed = 0.0
                        for each in range(actions):
                            summed += q[to, each]
                        ahead = (1 - epsilon) * ahead + epsilon * summed / actions
                    q[state, action] += alpha * (reward + discount * ahead - q[state, action])
                if dyna:
                    if visits[state, action] == 1:
                        cells[known], known = cell, known + 1
                    marks[cell], gains[cell] = -1 if done else to, reward
                    for _ in range(PLANNING):
                        replay = cells[below(rng, known)]
                        ahead = 0.0 if marks[replay] < 0 else gamma * top(q, marks[replay], actions)
                        flat[replay] += alpha * (gains[replay] + ahead - flat[replay])
                state, action, total, length = to, next_action, total + reward, length + 1
            if monte_carlo:
                target, firsts = 0.0, visits.reshape(-1)
                for step in range(length - 1, -1, -1):
                    target, cell = gains[step] + gamma * target, cells[step]
                    if cell >= 0 and mean:
                        firsts[cell] += 1
                        flat[cell] += (target - flat[cell]) / firsts[cell]
                    elif cell >= 0:
                        flat[cell] += ALPHA * (target - flat[cell])
            returns[episode], steps = total, steps + length
        return steps

    @numba.njit(parallel=True)
    def runs(nexts, sums, rewards, ends, starts, gamma, limit, returns):
        steps = 0
        for seed in numba.prange(len(returns)):
            row = returns[seed]
            steps += run(nexts, sums, rewards, ends, starts, gamma, limit, row, np.int64(seed))
        return steps

    return runs
