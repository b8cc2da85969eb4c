import pytest

from benchmarks.answers import Answer, append, by_instance, read, violations
from benchmarks.summary import speed_up, summary

BASE = Answer("suite", "a", "mapopt", 10.0, "max", seconds=1.0, solve_seconds=1.0)


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"objective": 99.0, "bound": 100.0, "reference": "100"}, False),
        ({"objective": 99.0, "bound": 99.0, "reference": "100"}, True),
        ({"objective": 99.0, "proved": True, "reference": "100"}, True),
        ({"proved": True, "reference": "100"}, True),
        ({"objective": 101.0, "reference": "100", "kind": "best_known"}, False),
        ({"objective": 101.0, "reference": "100", "kind": "optimal"}, True),
        ({"objective": 1.2296, "proved": True, "reference": "1.230", "kind": "optimal"}, False),
        ({"objective": 1.2296, "proved": True, "reference": "1.23000", "kind": "optimal"}, True),
        ({"objective": 1e12, "proved": True, "reference": "1000000000001"}, True),
        ({"sense": "min", "bound": 101.0, "reference": "100"}, True),
    ],
)
def test_an_answer_must_agree_with_the_published_value(fields, wrong):
    assert bool(violations([BASE._replace(**fields)])) == wrong


def test_a_bound_must_allow_another_solvers_solution():
    rows = [BASE._replace(bound=7.0), BASE._replace(solver="cpsat", objective=8.0)]
    assert len(violations(rows)) == 1


def test_rows_survive_the_file(tmp_path):
    rows = [BASE._replace(proved=True, objective=0.0), Answer(note="failed: a, b")]
    for row in rows:
        append(tmp_path / "rows.csv", row)
    assert read(tmp_path / "rows.csv") == rows


def test_the_speed_up_counts_the_peers_proofs_and_our_misses_as_the_limit():
    peer = BASE._replace(solver="highs", proved=True, objective=5.0)
    rows = [
        *(BASE._replace(seconds=0.0, proved=True, objective=5.0), peer._replace(seconds=3.99)),
        *(BASE._replace(instance="b", objective=4.0), peer._replace(instance="b", seconds=0.991)),
        *(BASE._replace(instance="c", proved=True), peer._replace(instance="c", proved=False)),
    ]
    assert speed_up(by_instance(rows), "highs") == pytest.approx((400 * 0.1) ** 0.5)
    assert "b: proved by highs, not by mapopt" in summary(rows)
    assert "b: mapopt's 4.0 is worse than highs's 5.0" in summary(rows)
