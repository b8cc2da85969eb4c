import numpy as np
import pytest

from mapopt import problems
from mapopt.factors.lowering import lower
from mapopt.factors.spins import Spins
from mapopt.search.presolve.roof import fix_persistent, ruled_out
from mapopt.search.presolve.symmetry import break_flip_symmetry
from tests.models import least_cost, seeds
from tests.spin_glasses import all_sides, spin_graph, spin_model


@pytest.mark.parametrize("spread", [0, 12])
def test_roof_duality_rules_out_no_label_of_any_optimum(spread):
    """Weights that span twelve decades lose most of their digits in a 32-bit flow."""
    fixed = 0
    for seed in seeds(60):
        spins = Spins.of(spin_graph(seed, density=0.3, field=2))
        spins.weight[:] *= 10.0 ** np.random.default_rng(seed).integers(0, spread + 1, len(spins.weight))
        sides, dead = all_sides(spins.count), ruled_out(spins)
        cost = spins.cost(sides)
        assert not any(dead[Spins.labels(each)].any() for each in sides.T[cost == cost.min()])
        fixed += dead.sum()
    assert fixed > 60


def test_roof_duality_solves_a_ferromagnet_however_weak_its_fields():
    graph = lower(problems.ising_grid(25, attractive=True, field=0.05).content(), -1.0).graph
    assert fix_persistent(graph).graph.variable_count == 0


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize(("low", "high", "symmetric"), [(0, 6, True), (3, 3, True), (1, 3, False)])
def test_one_variable_is_fixed_only_where_flipping_all_changes_nothing(seed, low, high, symmetric):
    model = spin_model(seed, count=6, field=0)
    model.add_rows([6], np.ones(6), 2 * np.arange(6) + 1, low, high)
    graph = lower(model.content(), 1.0).graph
    reduction = break_flip_symmetry(graph)
    assert (reduction is not None) == symmetric
    if reduction:
        assert reduction.graph.variable_count == 5
        assert least_cost(reduction.graph) == pytest.approx(least_cost(graph))
    assert break_flip_symmetry(spin_graph(seed, field=1e-9)) is None
