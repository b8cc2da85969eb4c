import numba
import numpy as np
import pytest

from mapopt import lanes
from mapopt.lanes import add, decay, decays, least, load, minimum, multiply, splat, store, subtract, total


@numba.njit
def apply_all(left, right, out):
    x, y = load(left, 1), load(right, 0)  # a load need not be aligned
    store(out[0], 0, add(x, y))
    store(out[1], 0, subtract(x, y))
    store(out[2], 0, multiply(x, y))
    store(out[3], 0, minimum(x, y))
    store(out[4], 0, splat(left[0]))
    store(out[5], 0, decays(x))
    return least(x), total(x), decay(left[1])


def applied(x, y):
    out = np.zeros((6, lanes.WIDTH))
    return out, *apply_all(np.append(7.0, x), y, out)


@pytest.mark.parametrize("seed", range(20))
def test_vector_arithmetic_is_that_of_numpy_even_with_infinities(seed):
    rng = np.random.default_rng(seed)
    x, y = np.where(rng.random((2, lanes.WIDTH)) < 0.2, np.inf, rng.normal(size=(2, lanes.WIDTH)))
    out, smallest, summed, _ = applied(x, y)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(out[:5], [x + y, x - y, x * y, np.minimum(x, y), [7.0] * lanes.WIDTH])
    assert (smallest, summed) == (x.min(), pytest.approx(x.sum(), abs=1e-14))


def test_the_fast_exponential_has_eight_digits():
    for x in np.linspace(0, lanes.NEGLIGIBLE, 4000, endpoint=False).reshape(-1, lanes.WIDTH):
        out, *_, single = applied(x, x)
        np.testing.assert_allclose([*out[5], single], np.exp(-np.append(x, x[0])), rtol=1e-8)


def test_the_fast_exponential_is_one_at_zero_and_zero_far_away():
    out, *_, single = applied(np.array([0.0, lanes.NEGLIGIBLE, np.inf, np.nan]), np.zeros(lanes.WIDTH))
    assert [single, *out[5]] == [1, 1, 0, 0, 0]


@numba.njit
def at_the_ends(values, first, stop, index, out):
    part = lanes.span(values, first, stop)
    taken = lanes.take(part, index)
    store(out[0], 0, taken)
    store(out[1], 0, lanes.if_finite(taken, splat(1.0), splat(2.0)))
    store(out[2], 0, lanes.push(taken, -1.0))
    store(out[3], 0, lanes.logs(taken))
    lanes.put(part, index, splat(0.0))


@pytest.mark.parametrize("index", range(-5, 8))
def test_taking_and_putting_stay_within_a_span(index):
    values, out = np.arange(1.0, 21.0), np.zeros((4, lanes.WIDTH))
    at_the_ends(values, 6, 12, index, out)
    position = index + np.arange(lanes.WIDTH)
    inside = (position >= 0) & (position < 6)
    taken = np.where(inside, position + 7, np.inf)
    np.testing.assert_array_equal(out[:3], [taken, np.where(inside, 1, 2), [*taken[1:], -1]])
    assert np.flatnonzero(values == 0).tolist() == (6 + position[inside]).tolist()


def test_the_fast_logarithm_has_ten_decimals_and_is_zero_up_to_one():
    out = np.zeros((4, lanes.WIDTH))
    for x in [*np.geomspace(1, 1e6, 4000).reshape(-1, lanes.WIDTH), np.array([0, 0.5, 1, np.nan])]:
        at_the_ends(x.copy(), 0, lanes.WIDTH, 0, out)
        np.testing.assert_allclose(out[3], np.log(np.fmax(x, 1)), rtol=0, atol=1e-10)
