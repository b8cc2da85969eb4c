from pathlib import Path

import pytest

import mapopt
from mapopt.named import PROBLEMS
from mapopt.problems import GENERATORS


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_generated_file_holds_the_generators_model(run, kind):
    assert run(f"generate {kind} 4 --seed 5 -o made.gz").status == 0
    models = mapopt.read("made.gz", kind if kind in PROBLEMS else None), GENERATORS[kind](4, seed=5)
    found, expected = (mapopt.solve(model).objective for model in models)
    assert found == pytest.approx(expected)


def test_a_generators_keywords_are_its_options(run):
    assert "--pair-density" in run("generate knapsack --help").out
    assert "ising-grid" in run("generate --help").out
    assert run("generate knapsack 6 --rows 3 --correlated -o k.opb").status == 0
    assert Path("k.opb").read_text().count(">=") == 3
