import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastcliff.stats.intervals import mean_interval, wilson
from fastcliff.stats.moments import Moments, of_rows, percentiles

pytestmark = pytest.mark.filterwarnings("error")
SEEDS = st.integers(0, 2**32)


def holed(rng, *shape):
    return np.where(rng.random(shape) < 0.2, np.nan, rng.normal(-30, 7, shape))


@pytest.mark.parametrize("n", [2, 10, 1000])
@pytest.mark.parametrize("level", [0.9, 0.95])
def test_mean_interval_is_students(n, level):
    expected = stats.t.interval(level, n - 1, -26, 6.5 / np.sqrt(n))
    assert mean_interval(-26, 6.5, n, level) == pytest.approx(expected, rel=1e-12)


def test_too_few_values_have_no_interval():
    low, high = mean_interval([1.0, 1.0, 1.0], [0.0, 0.0, 0.0], [0, 1, 2])
    np.testing.assert_array_equal([low, high], [[np.nan, np.nan, 1]] * 2)


@pytest.mark.parametrize(("wins", "low"), [(11, 0.03099), (7, 0.01706), (15, 0.04597)])
def test_wilson_lower_bounds_of_200(wins, low):
    assert wilson(wins, 200)[0] == pytest.approx(low, abs=5e-6)


@given(st.integers(0, 500), st.integers(0, 500))
def test_wilson_agrees_with_scipy(wins, losses):
    n = wins + losses
    expected = stats.binomtest(wins, n).proportion_ci(method="wilson") if n else (0, 1)
    assert wilson(wins, n, stats.norm.ppf(0.975)) == pytest.approx(tuple(expected), abs=1e-12)


@given(SEEDS, st.sampled_from([(), (3,)]))
def test_streamed_moments_equal_those_of_the_whole(seed, tail):
    rng = np.random.default_rng(seed)
    groups, values = rng.integers(4, size=200), holed(rng, 200, *tail)
    moments = Moments(4, *tail)
    for piece in np.split(np.arange(200), [1, 50, 120]):
        piece = piece[np.argsort(groups[piece])]
        moments.add(groups[piece], values[piece])
    for group in range(4):
        own = values[groups == group]
        np.testing.assert_array_equal(moments.n[group], np.sum(~np.isnan(own), axis=0))
        np.testing.assert_allclose(moments.mean[group], np.nanmean(own, axis=0))
        np.testing.assert_allclose(moments.sd[group], np.nanstd(own, axis=0, ddof=1))


def test_constant_empty_and_far_offset_rows():
    moments = of_rows(np.array([[0.1] * 3, [np.nan] * 3, [1e12, 1e12 + 1, 1e12 + 2]]))
    np.testing.assert_array_equal(moments.mean, [0.1, np.nan, 1e12 + 1])
    np.testing.assert_array_equal(moments.sd, [0, np.nan, 1])


@given(SEEDS, st.integers(1, 30))
def test_percentiles_agree_with_numpy(seed, width):
    values = holed(np.random.default_rng(seed), 6, width)
    found = np.transpose(percentiles(values, [5, 50, 95]))
    for row, ours in zip(values, found, strict=True):
        known = row[~np.isnan(row)]
        np.testing.assert_allclose(
            ours, np.percentile(known, [5, 50, 95]) if len(known) else np.nan
        )
