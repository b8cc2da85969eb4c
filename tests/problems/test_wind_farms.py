import itertools

import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems

NORTH = problems.wind_rose([0], [12])
FREE = 0.3 * 12**3


def deficit(metres):
    return (1 - 0.12**0.5) / (1 + 0.1 * metres / 20) ** 2


def test_wakes_fall_downwind_and_combine_as_a_root_of_squares():
    farm = problems.wind_farm(NORTH, 4, positions=[[0, 600], [0, 400], [0, 0], [300, 0]])
    losses = np.array([0, deficit(200), np.hypot(deficit(400), deficit(600)), 0])
    assert farm.powers(range(4)) == pytest.approx(FREE * (1 - losses) ** 3)
    pairwise = 4 * FREE - sum(FREE * (1 - (1 - deficit(metres)) ** 3) for metres in (200, 400, 600))
    assert farm.evaluate([1] * 4) == pytest.approx(pairwise)


def test_an_east_wind_shades_the_western_turbine():
    farm = problems.wind_farm(problems.wind_rose([90], [12]), 2, positions=[[0, 0], [200, 0]])
    assert farm.powers([0, 1]) == pytest.approx([FREE * (1 - deficit(200)) ** 3, FREE])


def test_a_layout_is_the_best_of_all_that_keep_their_distance():
    rose = problems.random_wind_farm(2, directions=12).rose
    farm = problems.wind_farm(rose, 3, grid=(5, 3), cell=100, spacing=200)
    values = [
        sum(farm.power(pair) for pair in itertools.combinations(cells, 2)) - 3 * farm.power([0])
        for cells in itertools.combinations(range(15), 3)
        if all(np.hypot(*(a - b)) >= 200 for a, b in itertools.combinations(farm.cells[list(cells)], 2))
    ]
    result = mapopt.solve(farm)
    assert (result.status, result.objective) == ("optimal", pytest.approx(max(values)))
    assert result.solution["true_power"] == farm.power(result.solution["selected"])


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: problems.wind_farm(NORTH, 101), "do not fit on 100 cells"),
        (lambda: problems.wind_farm(NORTH, 26, spacing=300), "300 m apart: the site holds at most 25"),
        (lambda: problems.wind_farm(NORTH, 2, grid=1000), "more than the limit"),
        (lambda: problems.wind_rose([0, 90], [12], [1, -1]), "must not be negative"),
        (lambda: problems.Turbine(thrust=1.2), "thrust must be from 0 to 1"),
    ],
)
def test_bad_data_is_refused_with_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
