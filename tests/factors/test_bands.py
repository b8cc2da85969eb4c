"""Tables of the distance between labels, against the same tables read as plain ones."""

import numpy as np
import pytest

import mapopt
from mapopt.dual.state import Dual
from mapopt.dual.updates import RULES
from mapopt.factors.bands import recognise
from mapopt.factors.lowering import lower

DISTANCE = np.arange(61.0)
PROFILES = {  # each with its band and its power
    "potts": (1.5 * (DISTANCE[:7] > 0) - 0.3, 1, 0),
    "short linear": (0.7 * DISTANCE[:9].clip(max=2.5), 3, 0),
    "short quadratic": (0.2 * (DISTANCE[:16] ** 2).clip(max=20), 5, 0),
    "any shape": (np.array([0.5, 0.1, 2.0, 1.0, 2.0, 2.0]), 4, 0),
    "forbidden when far": (np.where(DISTANCE[:10] < 3, DISTANCE[:10], np.inf), 3, 0),
    "linear": (0.1 * DISTANCE + 3, 60, 1),
    "truncated linear": (0.1 * DISTANCE.clip(max=30.5), 31, 1),
    "quadratic": (0.01 * DISTANCE**2 - 1, 60, 2),
    "truncated quadratic": (0.003 * (DISTANCE**2).clip(max=800), 29, 2),
    "wide and concave": (np.sqrt(DISTANCE), 60, 0),
    "linear, then a jump": (np.where(DISTANCE < 30, 0.1 * DISTANCE, 9.0), 30, 0),
}


def table_of(profile):
    label = np.arange(len(profile))
    return profile[np.abs(label[:, np.newaxis] - label)]


def shape_of(table):
    band, power = recognise(table.ravel(), np.zeros(1, np.int64), np.array([table.shape]))
    return band[0], power[0]


@pytest.mark.parametrize("name", PROFILES)
def test_a_table_of_distances_is_recognised_and_one_changed_entry_spoils_it(name):
    profile, *shape = PROFILES[name]
    table = table_of(profile)
    assert shape_of(table) == tuple(shape)
    table[3, 2] -= 1e-9
    assert shape_of(table) == (0, 0)


def test_a_table_that_favours_distance_or_is_not_square_stays_plain():
    assert shape_of(np.eye(8)) == shape_of(1 - np.eye(8, 9)) == (0, 0)


@pytest.mark.parametrize(("rule", "temperature"), [*((rule, 0.0) for rule in RULES), ("trws", 0.2)])
@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("dead", [0.0, 0.6])
def test_a_table_of_distances_sends_the_messages_of_a_plain_table(name, rule, temperature, dead):
    profile, rng, model = PROFILES[name][0], np.random.default_rng(0), mapopt.Model()
    x, costs = model.add_variables([len(profile)] * 6), rng.random((6, len(profile))) * 8
    costs[:, 1:][rng.random(costs[:, 1:].shape) < dead] = np.inf
    model.add_factors(x.index, costs)
    model.add_factors([[0, 1], [2, 1], [2, 3], [0, 3], [4, 5], [5, 1], [3, 4]], table_of(profile))
    graph = lower(model.content(), 1.0).graph
    quick, plain = Dual(graph), Dual(graph)
    assert quick.dense.layout.band.all()
    plain.dense.layout.band[:] = 0
    for dual in quick, plain:
        dual.rule = RULES[rule]
        dual.sweep(3, temperature)
    precision = 1e-6 if temperature else 1e-11
    assert quick.vector == pytest.approx(plain.vector, abs=precision)
    assert quick.evaluate(temperature) == pytest.approx(plain.evaluate(temperature), abs=precision)
    assert quick.reduced == pytest.approx(plain.reduced, abs=precision)
