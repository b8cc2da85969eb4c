from pathlib import Path

import numpy as np
import pytest

import mapopt
from mapopt import InputError, formats, problems
from mapopt.named import PROBLEMS

SAMPLES = Path(__file__).parents[2] / "problems"


def mixed_model(sense):
    model = mapopt.Model(sense)
    a, b = model.add_binaries(2)
    colour = model.add_variable("colour", 3)
    model.add_factor([colour, a], [[1, 2], [np.inf if sense == "min" else -np.inf, 0], [-4, 7]])
    model.add_objective(3 * a[0] * b[0] - 2 * colour[1] * b + colour[0] * colour[2] + a * a - 5)
    return model, a, b, colour


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in problems.GENERATORS),
        ("knapsack", {"rows": 2}),
        ("knapsack", {"pair_density": 0.7, "mixed_signs": True}),
        ("knapsack", {"pair_density": 0.7, "rows": 3}),
        ("clique", {"weighted": True}),
    ],
)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_what_a_generator_makes_reads_back(tmp_path, scores, name, options, size):
    model = problems.GENERATORS[name](min(size, 2) if name == "potts-grid" else size, **options)
    path = tmp_path / ("a.txt.gz" if name in PROBLEMS else "a.uai.LG")
    formats.write(model, path)
    assert scores(mapopt.read(path, name if name in PROBLEMS else None)) == scores(model)


@pytest.mark.parametrize("name", ["a.uai", "a.LG", "a.txt"])
@pytest.mark.parametrize(("sense", "sign"), [("max", 1), ("min", -1)])
def test_uai_keeps_the_best_assignment_in_either_sense(tmp_path, scores, name, sense, sign):
    model, *_ = mixed_model(sense)
    formats.write(model, tmp_path / name)
    assert scores(mapopt.read(tmp_path / name)) == pytest.approx(
        {x: sign * v for x, v in scores(model).items()}
    )


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize("sense", ["min", "max"])
def test_opb_keeps_every_solution_and_its_value(tmp_path, scores, sense, seed):
    model, a, b, colour = mixed_model(sense)
    model.add_constraint(0.5 * a + 1.5 * b[0] * colour[2] <= 1.7)
    model.add_conflicts([[0, 4]])
    model.add_implications([5], [3])
    formats.write_opb(model, tmp_path / "a.opb", seed)
    written = scores(mapopt.read(tmp_path / "a.opb"))
    assert sorted(written.values()) == sorted(scores(model).values())


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    limited = problems.random_clique(4)
    limited.add_constraint(limited.x.sum() <= 1)
    for model, name, cause in [
        (limited, "a.txt", "cannot hold what was added"),
        (limited, "a.uai", "cannot hold constraints"),
        (limited, "a.mps", "read but not written"),
        (limited, "absent/a.opb", "cannot write"),
        (problems.ising_grid(2), "a.opb", "whole numbers"),
        (problems.ising_grid(2, field=1e6), "a.uai", "too large"),
    ]:
        with pytest.raises(InputError, match=cause):
            formats.write(model, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "problem", "variables"),
    [
        ("knapsack.txt", "knapsack", 50),
        ("quadratic-knapsack.txt", "knapsack", 60),
        ("facility-location.txt", "facility-location", 310),
        ("independent-set.dimacs", "independent-set", 80),
        ("grid.uai", None, 100),
        ("budget.opb", None, 40),
    ],
)
def test_the_samples_read(name, problem, variables):
    assert mapopt.read(SAMPLES / name, problem).variable_count == variables
