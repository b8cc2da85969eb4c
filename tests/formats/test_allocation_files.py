import numpy as np
import pytest

import mapopt
from mapopt import InputError

CAPACITATED = "capacitated-facility-location"
YAML = """definitions:
  wind_inflow:
    properties:
      direction: {bins: [0., 180.]}
      speed: {default: 9.8}
      probability: {default: [.25, .75]}
"""


@pytest.fixture
def read(tmp_path):
    def read(problem, text, **options):
        (tmp_path / "file").write_text(text)
        return mapopt.read(tmp_path / "file", problem, **options)

    return read


def test_a_network_gives_shortest_paths_in_which_the_last_repeated_edge_counts(read):
    model = read("p-median", "4 4 1\n1 2 1\n2 3 0\n2 1 5\n1 3 9\n")
    assert model.service_costs[0].tolist() == [0, 5, 5, np.inf]


@pytest.mark.parametrize(
    "rest",
    [
        "1 2 3 4\n10 20 30 35\n40 50 60 65\n",
        "1 2 3 4\n10 20 30 35 40\n50 60 65\n",
        "1\n10 40\n2\n20 50\n3\n30 60\n4\n35 65\n",
    ],
)
def test_line_breaks_tell_holmbergs_layout_from_that_of_or_library(read, rest):
    model = read(CAPACITATED, "2 4\n9 7\n8 6\n" + rest)
    assert model.service_costs.tolist() == [[10, 40], [20, 50], [30, 60], [35, 65]]
    assert model.demands.tolist() == [1, 2, 3, 4]


def test_an_assignment_file_may_hold_several_and_be_maximised(read):
    one = "2 1\n3\n4\n1\n1\n5 5\n"
    assert mapopt.solve(read("generalized-assignment", one, sense="max")).objective == 4
    assert (
        mapopt.solve(read("generalized-assignment", f"2\n{one}{one.replace('3', '2')}", index=1)).objective
        == 2
    )


def test_correlations_become_a_covariance(read):
    market = read("portfolio", "2\n.1 2\n.2 3\n1 1 1\n1 2 .5\n2 2 1\n").market
    assert (market.means.tolist(), market.covariance.tolist()) == ([0.1, 0.2], [[4, 3], [3, 9]])


@pytest.mark.parametrize(
    "text",
    [
        "\t9.8\n0\t1\n180\t3\n",
        "Measured in 2020\nwd [deg]\tws\n\t9,8\n0\t0,5\n180\t1,5\nTotal\t2\n",
        "Direction,9.8 m/s\n0,25\n\n180,75\n",
        "Speed;Direction;Frequency\n9,8;180;3\n9,8;0;1\n",
        YAML,
    ],
)
def test_a_wind_rose_reads_the_same_however_it_is_saved(read, text):
    directions, speeds, probability = read("wind-farm", text).rose
    assert (directions.tolist(), speeds.tolist(), probability.tolist()) == ([0, 180], [9.8], [[0.25], [0.75]])


@pytest.mark.parametrize(
    ("problem", "text", "cause"),
    [
        ("p-median", "2 1 1\n1 3 4\n", "line 2: expected a node from 1 to 2"),
        ("p-median", "2 1 1\n1 2 -4\n", "line 2: expected a length of at least 0"),
        ("p-median", "1000000 0 1\n", "more than the limit"),
        (CAPACITATED, "1 1\ncapacity 5\n1\n2\n", "line 2: .*--capacity"),
        (CAPACITATED, "2 2\n9 1\n9 1\n1 2 3 4 5 6\n", "do not show the layout"),
        ("generalized-assignment", "1 2\n1 1\n1 1\n", "cut short"),
        ("resource-allocation", "1 1 1 1\n5\n0 0 0\n0 1 2\n", "line 4: expected a resource from 0 to 0"),
        ("portfolio", "2\n1 1\n1 1\n1 2 .5\n2 1 .4\n", "line 5: expected a symmetric correlation"),
        ("portfolio", "2\n1 1\n1 1\n1 1 1\n2 2 1\n", "1 and 2 have no correlation"),
        ("portfolio", "2\n1 1\n1 1\n1 2 1.5\n", "line 4: expected a correlation from -1 to 1"),
        ("wind-farm", "d 8 12\n0 1 1\n90 1\n", "line 3: expected 3 numbers"),
        ("wind-farm", "d 8\n0 1\n90 x\n180 1\n", "line 3: expected a number, not 'x'"),
        ("wind-farm", "0 1 2\n90 1 2\n", "line 2: expected 4 numbers"),
        ("wind-farm", "definitions:\n  wind: 1\n", "expected direction.bins"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, problem, text, cause):
    with pytest.raises(InputError, match=cause):
        read(problem, text)
