"""The commands' features in combination."""

import gzip
import json
import pickle
from pathlib import Path

import pytest

import mapopt
from mapopt.reading import read
from mapopt.whatif import multipliers

ITEMS = "knapsack problems/knapsack.txt"
PROJECTS = "knapsack problems/projects.csv --capacity cost=2000"


def multiplier(done):
    return json.loads(done.out)["constraints"][0]["multiplier"]


def test_a_plain_solve_of_a_benchmark_file_computes_no_multipliers(run, monkeypatch):
    monkeypatch.setattr(multipliers, "Run", None)
    assert multiplier(run(f"{ITEMS} --json")) is None
    assert "multiplier" not in run(ITEMS).out
    assert multiplier(run(f"{PROJECTS} --json --time-limit 0")) is None


@pytest.mark.parametrize("line", [PROJECTS, f"{ITEMS} --all-constraints", f"{ITEMS} --forbid 3"])
def test_tables_and_questions_get_multipliers(run, line):
    assert multiplier(run(f"{line} --json")) > 0


def test_a_result_pickles_after_it_was_printed(root):
    result = mapopt.solve(mapopt.read(root / "problems/knapsack.txt", "knapsack"))
    assert str(result) == str(pickle.loads(pickle.dumps(result)))


def test_compressed_results_are_what_their_names_say_and_start_the_next_solve(run):
    first = run(f"{ITEMS} --json -o r.mapopt.gz -o r.json.gz")
    assert gzip.decompress(Path("r.json.gz").read_bytes()).decode() == first.out
    assert run(f"{ITEMS} --forbid 0 --warm-start r.mapopt.gz -o r.mapopt.gz").status == 0
    assert 0 not in mapopt.load("r.mapopt.gz").solution["selected"]


def test_a_general_model_has_a_table_of_its_variables(run):
    labels = json.loads(run("solve problems/budget.opb --json -o r.csv").out)["solution"]["assignment"]
    rows = Path("r.csv").read_text("utf-8-sig").splitlines()
    assert rows == ["variable,label", *(f"{name},{label}" for name, label in labels.items())]


@pytest.mark.parametrize("problem", ["independent-set", "vertex-cover", "clique", "max-cut", "matching"])
def test_every_command_reads_a_table_of_edges(run, root, problem):
    best = mapopt.solve(read(root / "problems/clashes.csv", problem)).objective
    assert run(f"convert problems/clashes.csv m.opb --problem {problem}").status == 0
    run(f"compare problems/clashes.csv --problem {problem} --methods auto -o c.json")
    assert json.loads(Path("c.json").read_text())["results"][0]["objective"] == best
    for line in "solve m.opb", f"solve problems/clashes.csv --problem {problem}":
        assert json.loads(run(f"{line} --json").out)["objective"] == best


def test_names_in_a_constraint_need_no_quotes_where_nothing_else_fits(run):
    bare, quoted = (
        json.loads(run(f"{PROJECTS} --json --constraint", text).out)
        for text in ("Web shop + Mobile app <= 0", '"Web shop" + "Mobile app" <= 0')
    )
    assert bare["solution"] == quoted["solution"]
    assert "Web shop" not in bare["solution"]["selected"]
