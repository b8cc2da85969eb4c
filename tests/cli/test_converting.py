import json
from pathlib import Path

import pytest

import mapopt


def solved(run, line):
    result = json.loads(run(f"{line} --json --threads 1").out)
    return result["status"], result["sense"], result["objective"]


@pytest.mark.parametrize("name", ["a.opb", "a.mps.gz", "a.lp", "a.mapopt"])
def test_a_converted_problem_has_the_same_optimum(run, name):
    assert run(f"convert problems/knapsack.txt {name} --problem knapsack").status == 0
    assert solved(run, f"solve {name}") == solved(run, "knapsack problems/knapsack.txt")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("problems/grid.uai a.xyz", "must end in"),
        ("problems/grid.uai problems/grid.uai", "already reads"),
        ("problems/budget.opb a.uai", "a.uai: this format cannot hold constraints"),
    ],
)
def test_a_refused_conversion_writes_nothing(run, line, cause):
    done = run(f"convert {line}")
    assert (done.status, cause in done.err, list(Path().iterdir())) == (2, True, [])


def test_a_result_is_written_for_the_uai_competitions_and_for_load(run):
    Path("a.uai").write_text("MARKOV 2 2 3 1 2 1 0 6 1 2 9 4 5 6")
    assert run("solve a.uai -o a.uai.MPE -o a.map -o a.mapopt").status == 0
    assert (Path("a.uai.MPE").read_text(), Path("a.map").read_text()) == ("MPE\n2 0 1\n", "MAP\n2 0 1\n")
    assert mapopt.load("a.mapopt").solution == {"assignment": [0, 1]}
    assert solved(run, "solve a.mapopt") == solved(run, "solve a.uai")
    assert "no problem of the kind clique" in run("clique a.mapopt").err
