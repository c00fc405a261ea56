import pytest
from pytest import approx

from fastcliff import MDP


def test_the_default_is_the_cliff(cli):
    row = {"env": "cliff", "gamma": 1, "horizon": None, "optimal_value": -13}
    assert cli("solve", "--format", "json").rows == [row]
    assert cli("solve", "--format", "csv").out.splitlines()[1:] == ["cliff,1.0,,-13.0"]


def test_every_option(cli):
    line = "solve --env Frozen_Lake --env-option size=8x8 --env-option slip=2/3 --gamma 1"
    (row,) = cli(*line.split(), "--horizon", 200, "--epsilon", 0, "--format", "json").rows
    assert row["horizon"] == 200
    assert [row["optimal_value"], row["epsilon_greedy_value"]] == approx([0.913220] * 2, abs=5e-7)


def test_the_table_has_the_rules_and_the_map(cli):
    out = cli("solve").out
    assert "Cliff Walking's rules" in out
    assert "from S, up" in out
    assert out.endswith("→→→→→→→→→→→↓\nSCCCCCCCCCCG\n")


def test_a_time_limit_that_is_not_applied_is_mentioned(cli):
    assert "--horizon 200" in cli("solve", "--env", "Taxi-v4").out


@pytest.mark.parametrize(("reward", "words"), [(1, "unbounded:"), (-1, "unbounded below")])
def test_an_unbounded_value_is_named(cli, reward, words):
    MDP([[[1]]], reward).save("loop.npz")
    outcome = cli("solve", "--env", "loop.npz", "--gamma", 1, "--format", "json")
    assert outcome.rows[0]["optimal_value"] is None
    assert words in outcome.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--gamma 1.5", "gamma: 1.5 is outside"),
        ("--epsilon nan", "epsilon"),
        ("--horizon 0", "horizon"),
        ("--env clif", "did you mean 'cliff'"),
        ("--env missing.txt", "no file missing.txt"),
        ("--env-option slip", "KEY=VALUE"),
        ("--env-option slip=0 --env-option slip=1", "twice"),
        ("--env-option sise=3", "did you mean 'size'"),
        ("--env-option slip=3/2", "slip"),
        ("--env-option size=100000x100000", "limit of 4,000,000"),
        ("--env-option step-reward=nan", "step-reward"),
        ("--env CartPole-v1", "no transition table P"),
        ("--env Nothing-v0", "Nothing"),
    ],
)
def test_bad_input(cli, line, words):
    outcome = cli("solve", *line.split())
    assert outcome.refused(words), outcome.err
