import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcliff.errors import InputError
from fastcliff.execution.batches import Pending
from fastcliff.store.shard import Shard
from tests.execution.toy import grid_of, runs_of


def some(*values):
    return st.lists(st.sampled_from(values), min_size=1, unique=True)


grids = st.builds(
    grid_of,
    methods=some("plain", "deep"),
    alphas=some(0.1, 0.3),
    depths=some(1, 2),
    styles=some("a", "b"),
    seeds=some(0, 1, 2, 7, 2**63 - 1),
)


@given(grids, grids, st.randoms())
def test_finding_and_containment_agree_with_lists(ours, theirs, random):
    listed, asked = list(runs_of(ours)), list(runs_of(theirs))
    indices = random.sample(range(theirs.size), theirs.size)
    places = [listed.index(asked[i]) if asked[i] in listed else -1 for i in indices]
    assert ours.find(theirs, np.array(indices)).tolist() == places
    assert (ours.lacks(theirs) is None) == (-1 not in places)


def test_values_of_an_unused_axis_do_not_count():
    plain = grid_of(methods="plain", depths="9")
    assert grid_of().lacks(plain) is None
    assert plain.lacks(grid_of()) == "method deep"


@given(st.integers(1, 200), st.integers(1, 12), st.randoms())
def test_shards_hand_out_each_pending_run_once(runs, count, random):
    done = np.array(sorted(random.sample(range(runs), runs // 3)), np.int64)
    handed = []
    for number in range(count):
        pending = Pending(runs, Shard(number, count), [done])
        while pending.left:
            handed += pending.take(random.randint(1, 9)).tolist()
    assert sorted([*handed, *done]) == list(range(runs))
    sizes = [Shard(number, count).size(runs) for number in range(count)]
    assert sum(sizes) == runs and max(sizes) - min(sizes) <= 1


def test_every_shard_gets_its_part_of_a_fast_axis():
    for number in range(4):
        indices = Pending(400, Shard(number, 4)).take(100)
        assert np.bincount(indices % 4).tolist() == [25] * 4


@pytest.mark.parametrize("raw", ["4/4", "1", "-1/3", "0/0", "a/b", "1/2/3", 0.5])
def test_bad_shards_are_refused(raw):
    with pytest.raises(InputError):
        Shard.parse(raw)
