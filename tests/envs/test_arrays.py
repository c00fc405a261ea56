import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from fastcliff import MDP, InputError
from fastcliff.envs.resolve import resolve
from tests.envs.test_gym import listed

P = np.array([[[0.5, 0.5, 0], [0, 0, 1]], [[1, 0, 0], [0, 0.25, 0.75]], [[0, 0, 1], [0, 0, 1]]])
R = np.array([[1.0, 2], [3, 4], [0, 0]])
EACH = R[:, :, None] * (P > 0)


def _forms(table):
    yield from (table, table.tolist(), table.astype(np.float32), np.asfortranarray(table))
    yield from (kind(table.reshape(6, 3)) for kind in (sparse.csr_matrix, sparse.coo_array))
    yield from (table.transpose(1, 0, 2), list(table.transpose(1, 0, 2)))
    yield [sparse.csc_matrix(table[:, action]) for action in range(2)]


def test_every_form_gives_the_same_mdp():
    digests = {MDP(p, r).digest for p in _forms(P) for r in [R, R.T, *_forms(EACH)]}
    assert len(digests) == 1
    assert listed(MDP(P, R), 1, 1) == [(0.25, 1, 4, False), (0.75, 2, 4, True)]


@pytest.mark.parametrize("terminal", [[2], 2, {2}, [False, False, True], [0, 0, 1]])
def test_a_terminal_state_needs_no_transitions(terminal):
    assert MDP(P * [[[1]], [[1]], [[0]]], R, terminal=terminal).digest == MDP(P, R).digest


def test_only_an_idle_absorbing_state_is_terminal_by_default():
    assert not MDP(P, R + 1).terminated.any()
    assert not MDP(P, R, terminal=[]).terminated.any()


def test_what_an_illegal_action_would_do_is_ignored():
    legal = np.array([[True, False], [True, True], [False, False]])
    mdp = MDP(
        np.where(legal[..., None], P, np.nan), np.where(legal, R, -np.inf), legal=legal, terminal=2
    )
    assert np.diff(mdp.offsets).tolist() == [2, 0, 1, 2, 1, 0]
    assert not legal[2].any()


def test_single_precision_is_repaired_and_the_arguments_are_left_alone():
    thirds = np.full((3, 1, 3), 1 / 3, np.float32)
    mdp = MDP(thirds, 1, start=thirds[0, 0])
    assert [*mdp.probability[:3], *mdp.start] == pytest.approx([1 / 3] * 6, abs=1e-16)
    assert thirds.flags.writeable


def _changed(table, index, value):
    table = table.copy()
    table[index] = value
    return table


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"transitions": _changed(P, (1, 0), [1.5, -0.5, 0])}, "state 1, action 0: .* negative"),
        ({"transitions": _changed(P, (0, 1, 2), 0.9)}, "state 0, action 1: .* sum to 0.9"),
        ({"transitions": _changed(P, (1, 0), 0)}, "state 1, action 0: .* illegal"),
        ({"transitions": _changed(P, 1, 0), "terminal": 2}, "state 1, action 0: .* terminal"),
        ({"transitions": _changed(P, (0, 0, 0), np.nan)}, "probability nan"),
        ({"transitions": 0 * P, "rewards": 0}, "give start"),
        ({"transitions": P.transpose(0, 2, 1)}, "transpose"),
        ({"layout": "ASS"}, r"shape \[A, S, S\]"),
        ({"layout": "SSA"}, "order of the axes"),
        ({"terminal_pays": "no"}, "True or False"),
        ({"transitions": [[[1], [0, 1]]]}, "different lengths"),
        ({"transitions": sparse.eye_array(5, 3)}, r"\[S \* A, S\]"),
        ({"transitions": [np.eye(3)] * 3}, "by state or by action"),
        ({"transitions": "P"}, "real numbers"),
        ({"rewards": _changed(R, (1, 1), np.nan)}, "state 1, action 1: the reward nan"),
        ({"rewards": R[:2]}, r"\[S, A\].* \(3, 2\)"),
        ({"noise": -1}, "noise"),
        ({"start": 3}, "start state 3"),
        ({"start": 0.5}, "whole numbers"),
        ({"start": [0.5, 0.4, 0]}, "start probabilities sum"),
        ({"start": [2, -1, 0]}, "start probability -1"),
        ({"terminal": [-1]}, "terminal state -1"),
        ({"legal": [[0, 0], [1, 1], [1, 1]]}, "state 0 has no legal action"),
        ({"legal": [True, True]}, "legal must have shape"),
        ({"time_limit": 0}, "time-limit"),
        ({"gamma": 2}, "gamma"),
    ],
)
def test_bad_arrays(changes, words):
    with pytest.raises(InputError, match=words):
        MDP(**{"transitions": P, "rewards": R} | changes)


def test_a_file_of_the_constructors_arguments(tmp_path):
    np.savez(tmp_path / "mine.npz", transitions=P, rewards=R, start=1, time_limit=5)
    mdp = resolve(tmp_path / "mine.npz")
    assert (mdp.name, mdp.digest) == ("mine", MDP(P, R, start=1, time_limit=5).digest)


@pytest.mark.parametrize(
    ("key", "spoil", "words"),
    [
        ("next_state", lambda x: x + 1, "next state 48 does not exist"),
        ("next_state", lambda x: x.astype(np.int64) + 2**32, "within range"),
        ("offsets", lambda x: _changed(x, 3, 10**9), "offsets"),
        ("offsets", lambda x: x[:-1], "shape"),
        ("reward", lambda x: x[:-1], "shape"),
        ("reward", lambda x: x.astype(object), "plain arrays"),
        ("legal", lambda x: _changed(x, (0, 0), False), "illegal action"),
        ("start", lambda x: x[:-1], "shape"),
        ("cells", lambda x: x[1:], "map does not fit"),
        ("moves", lambda x: x[0], "plain arrays"),
        ("gamma", lambda x: [x, x], "gamma"),
    ],
)
def test_a_spoiled_file_is_refused(tmp_path, key, spoil, words):
    resolve("cliff").save(path := tmp_path / "cliff.npz")
    with np.load(path) as file:
        entries = dict(file)
    np.savez(path, **entries | {key: spoil(entries[key])})
    with pytest.raises(InputError, match=f"cliff.npz: .*{words}"):
        MDP.load(path)


def test_other_files_are_refused(tmp_path):
    for data in b"", b"text", resolve("cliff").to_bytes()[:-40]:
        with pytest.raises(InputError, match="not an intact"):
            MDP.from_bytes(data)
    np.savez(tmp_path / "other.npz", P=P)
    with pytest.raises(InputError, match="it holds P"):
        MDP.load(tmp_path / "other.npz")


def test_a_million_states_take_memory_in_proportion_to_their_outcomes():
    states = 10**6
    moves = [sparse.eye_array(states, k=step, format="csr") for step in (0, 1)]
    tracemalloc.start()
    mdp = MDP(moves, -1, terminal=states - 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert listed(mdp, states - 2, 1) == [(1, states - 1, -1, True)]
    assert peak < 150 * len(mdp.next_state)


def test_replace_names_the_attribute_that_was_meant():
    with pytest.raises(InputError, match="did you mean 'reward'"):
        MDP(np.ones((1, 2, 1)), 1).replace(rewards=[1, 2])
