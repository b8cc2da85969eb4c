import json
from pathlib import Path

import pytest


def test_a_tour_is_written_as_tsplib_and_as_legs(run):
    tour = json.loads(run("tsp problems/tour.tsp --json -o best.tour -o legs.csv").out)["solution"]["tour"]
    assert sorted(tour) == list(range(1, 61))
    assert Path("best.tour").read_text().split("TOUR_SECTION")[1].split() == [*map(str, tour), "-1", "EOF"]
    assert len(Path("legs.csv").read_text().splitlines()) == 61


@pytest.mark.parametrize(
    "line", ["quadratic-assignment problems/layout.qap", "matching problems/matching.txt"]
)
def test_a_sample_is_proved_and_drawn(run, line):
    assert json.loads(run(f"{line} --json -o picture.svg").out)["status"] == "optimal"
    assert "<path" in Path("picture.svg").read_text()


def test_a_table_of_edges_has_a_heaviest_and_a_perfect_matching(run):
    Path("edges.csv").write_text("source,target,weight\nAna,Ben,2\nBen,Cy,5\nCy,Di,2\n")
    assert json.loads(run("matching edges.csv --json").out)["solution"] == {"matching": [["Ben", "Cy"]]}
    assert json.loads(run("matching edges.csv --json --perfect").out)["objective"] == 4
