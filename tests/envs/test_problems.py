"""The built-in problems against published values, computed here with plain NumPy."""

import inspect
import pickle
from importlib import import_module

import numpy as np
import pytest
from scipy import stats

from fastcliff import MDP, InputError
from fastcliff.envs.catalog import PROBLEMS
from fastcliff.envs.resolve import canonical_options, resolve
from fastcliff.spec.options import defaults
from tests.envs.test_gym import listed


def backup(mdp, values, gamma):
    """The value of each state and action, if `values` follow."""
    returns = mdp.probability * (mdp.reward + gamma * values[mdp.next_state] * ~mdp.terminated)
    cells = np.repeat(np.arange(mdp.legal.size), np.diff(mdp.offsets))
    q = np.bincount(cells, returns, mdp.legal.size).reshape(mdp.legal.shape)
    return np.where(mdp.legal, q, -np.inf)


def values(mdp, policy=None, gamma=None, steps=400):
    found, states = np.zeros(mdp.n_states), np.arange(mdp.n_states)
    for _ in range(steps):
        q = backup(mdp, found, mdp.gamma if gamma is None else gamma)
        if policy is None:
            found = q.max(axis=1)
        else:
            found = q.mean(axis=1) if policy == "uniform" else q[states, mdp.policies[policy]]
    return found


def optimum(mdp, **options):
    return mdp.start @ values(mdp, **options)


def near(expected):
    return pytest.approx(expected, abs=1e-6)


def gain(mdp):
    found = values(mdp, gamma=1, steps=1000)
    return (backup(mdp, found, 1).max(axis=1) - found)[0]


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_listed_defaults_are_the_builders(name):
    module, function = PROBLEMS[name].builder.split(".")
    builder = getattr(import_module(f"fastcliff.envs.problems.{module}"), function)
    parameters = inspect.signature(builder).parameters.values()
    assert builder.__doc__
    assert defaults(PROBLEMS[name].own_options) == {
        p.name: p.default for p in parameters if p.default is not p.empty
    }


def test_gridworld():
    mdp = resolve("gridworld")
    assert values(mdp, "uniform")[:5] == near([3.308996, 8.789292, 4.427619, 5.322368, 1.492179])
    assert values(mdp)[:5] == near([21.977485, 24.419428, 21.977485, 19.419428, 17.477485])
    assert mdp.map.move_names == mdp.action_labels == ("up", "right", "down", "left")


def test_small_gridworld():
    mdp = resolve("small-gridworld")
    assert values(mdp, "uniform")[:4] == near([0, -14, -20, -22])
    assert mdp.map.cells == ("G...", "....", "....", "...G")


def test_van_hasselts_gridworld():
    assert optimum(resolve("noisy-gridworld")) == near(5 * 0.95**4 - sum(0.95 ** np.arange(4)))


def test_car_rental():
    mdp = resolve("car-rental")
    cells = np.repeat(np.arange(mdp.legal.size), np.diff(mdp.offsets))
    transitions = np.zeros((mdp.legal.size, 441))
    transitions[cells, mdp.next_state] = mdp.probability
    rewards, found = backup(mdp, np.zeros(441), 0), np.zeros(441)
    for _ in range(220):
        found = (rewards + 0.9 * (transitions @ found).reshape(441, 11)).max(axis=1)
    assert found[[0, mdp.state_number((20, 20))]] == near([421.414063, 636.989607])
    assert mdp.action_labels[mdp.policies["never-move"][0]] == 0


def test_gambler():
    assert values(resolve("gambler"))[[25, 50, 75]] == near([0.16, 0.4, 0.64])
    assert optimum(resolve("gambler", {"heads": 1, "goal": 7})) == 1


def test_blackjack():
    assert optimum(resolve("blackjack"), steps=30) == near(-0.043113)
    fixed = resolve("blackjack", {"start": "Soft 13 2"})
    # The book's figure is the mean of 10^8 games, whose results deviate by about 1.
    assert optimum(fixed, policy="stick-20", steps=30) == pytest.approx(-0.27726, abs=3e-4)
    exploring = resolve("blackjack", {"start": "exploring"})
    assert np.count_nonzero(exploring.start) == 200
    assert exploring.state_labels == fixed.state_labels


def test_gains():
    assert gain(resolve("access-control")) == near(2.747642)
    assert gain(resolve("river-swim")) == near(0.428622)


def test_river_swim():
    assert optimum(resolve("river-swim")) == near(4.669300)
    assert optimum(resolve("river-swim", {"horizon": 20}), gamma=1) == near(3.397264)


def test_deep_sea_pays_only_one_policy():
    mdp = resolve("deep-sea", {"size": 6})
    assert optimum(mdp) == near(0.99)
    assert optimum(mdp, policy="uniform") == near(2**-6 - 0.005)
    assert mdp.digest != resolve("deep-sea", {"size": 6, "mapping-seed": 1}).digest


def test_random_walks():
    assert values(resolve("random-walk"))[1:-1] == near(np.arange(1, 6) / 6)
    long = resolve("random-walk", {"states": 19, "left-reward": -1})
    assert values(long, steps=2000)[1:-1] == near(np.arange(-9, 10) / 10)
    assert long.start[10] == 1


def test_infinite_variance():
    mdp = resolve("infinite-variance")
    assert optimum(mdp, policy="left") == near(1)
    assert optimum(mdp, policy="uniform") == near(0.05 / 0.55)


@pytest.mark.parametrize(("resolution", "shape"), [(1, (6, 9)), (2, (6, 18)), (16, (24, 36))])
def test_finer_mazes(resolution, shape):
    cells = "".join((mdp := resolve("maze", {"resolution": resolution})).map.cells)
    assert (mdp.map.shape, cells.count("S")) == (shape, 1)
    assert len(cells) - cells.count("#") == 47 * resolution


def test_racetrack(tmp_path):
    (track := tmp_path / "track.txt").write_text("..F\n.##\n.##\nS##\n")
    mdp = resolve("racetrack", {"track": track})

    def outcomes(car, push):
        found = listed(mdp, mdp.state_number(car), mdp.action_labels.index(push))
        return {mdp.state_labels[to]: chance for chance, to, _, _ in found}

    assert outcomes((3, 0, 0, 0), (1, 0)) == {(2, 0, 1, 0): 0.9, (3, 0, 0, 0): 0.1}
    assert outcomes((3, 0, 0, 0), (0, 0)) == {}
    assert outcomes((2, 0, 1, 0), (0, 1)) == {(3, 0, 0, 0): 0.9, (1, 0, 1, 0): 0.1}
    assert outcomes((0, 1, 0, 1), (0, 1)) == {"finish": 1}
    assert optimum(resolve("racetrack", {"track": track, "failure": 0})) == -4
    track.write_text("F.S")
    with pytest.raises(InputError, match=r"track\.txt: no finish line"):
        resolve("racetrack", {"track": track})
    assert -20 < optimum(resolve("racetrack", {"track": "sweep"}), steps=30) < -8


def test_a_bandit_comes_from_the_seeds_third_stream():
    family = pickle.loads(pickle.dumps(resolve("bandit", {"arms": 7, "mean": 4})))
    for seed in 0, 2**40:
        expected = np.random.default_rng(seed).spawn(3)[2].normal(4, 1, 7)
        assert family.draw(seed).reward.tolist() == expected.tolist()
    assert family.draw(1).digest == resolve("bandit", {"arms": 7, "mean": 4, "seed": 1}).digest
    assert family.digest != resolve("bandit", {"arms": 7}).digest


def test_garnets_drawn_together_are_numpys_draws_for_each_seed():
    seeds = [5, 0, 2**63 - 1]
    members = resolve("garnet", {"states": 11, "actions": 2, "branching": 9}).members(seeds)
    for seed, mdp in zip(seeds, members, strict=True):
        rng = np.random.default_rng(seed).spawn(3)[2]
        assert mdp.next_state[::9].tolist() == (rng.random((9, 22))[0] * 3).astype(int).tolist()
        assert mdp.probability.tolist() == rng.dirichlet(np.ones(9), 22).ravel().tolist()
        assert mdp.reward[::9].tolist() == rng.standard_normal(22).tolist()


@pytest.mark.parametrize(("name", "width"), [("garnet", 3), ("random-task", 4)])
def test_next_states_are_distinct_and_uniform(name, width):
    family = resolve(name, {"states": 5, "branching": 3})
    drawn = [family.draw(seed).replace() for seed in range(100)]  # `replace` checks them.
    rows = np.concatenate([mdp.next_state.reshape(-1, width)[:, :3] for mdp in drawn])
    sets, counts = np.unique(np.sort(rows), axis=0, return_counts=True)
    assert len(sets) == 10
    assert (np.diff(sets) > 0).all()
    assert stats.chisquare(counts).pvalue > 0.001
    assert stats.kstest([mdp.reward[0] for mdp in drawn], "norm").pvalue > 0.001


@pytest.mark.parametrize("name", ["frozen-lake", "max-bias", "garnet", "blackjack"])
def test_a_horizon_gives_the_values_of_backward_induction(name):
    plain, finite = resolve(name), resolve(name, {"horizon": 7})
    if name == "garnet":
        plain, finite = plain.draw(5), finite.draw(5)
    expected = [values(plain, steps=7 - time) for time in range(7)]
    assert values(finite, steps=9) == near(np.concatenate(expected))
    assert (finite.time_limit, finite.continuing) == (None, False)
    assert finite.state_name(plain.n_states) == f"(1, {plain.state_name(0)})"


def test_which_problems_are_continuing():
    endless = {name for name in PROBLEMS if getattr(resolve(name), "continuing", False)}
    assert endless == {"gridworld", "car-rental", "access-control", "river-swim", "garnet"}
    assert not resolve("river-swim", {"time-limit": 9}).continuing
    assert MDP(np.eye(3)[[1, 0, 2], None], [[1], [1], [0]]).continuing  # Its end is out of reach.
    assert not MDP(np.eye(3)[[1, 2, 2], None], [[1], [1], [0]]).continuing


def test_options_as_columns():
    given = {"slip": "true", "size": "3 X 5", "time-limit": "1e2"}
    assert canonical_options("cliff", given) == {"slip": 2 / 3, "size": "3x5", "time_limit": 100}
    given = {"is_slippery": "False", "success_rate": "1/2"}
    assert canonical_options("FrozenLake-v1", given) == {
        "is_slippery": "false",
        "success_rate": 0.5,
    }
