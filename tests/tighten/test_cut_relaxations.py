import math

import numpy as np
import pytest

from mapopt.factors.spins import Spins
from mapopt.tighten.cycle_dual import CycleDual
from mapopt.tighten.semidefinite import Semidefinite
from tests.models import seeds
from tests.spin_glasses import all_sides, spin_graph


def leaves(node, spins, rounds):
    """The cuts of the whole tree, after checking every node's bound against those below it."""
    for _ in range(rounds):
        list(node.round(math.inf))
    bound, children = node.bound, node.children(math.inf)
    found = [sides for child in children for sides in leaves(child, spins, rounds)] or [node.rounded()]
    assert bound <= min(map(spins.cost, found))
    return found


@pytest.mark.parametrize("kind", [CycleDual, Semidefinite])
@pytest.mark.parametrize("seed", seeds(6))
def test_branching_reaches_every_cut_once_and_no_bound_passes_a_cut_below_it(kind, seed):
    spins = Spins.of(spin_graph(seed, count=5, density=0.8, field=1))
    found = leaves(kind(spins, np.random.default_rng(seed)), spins, 1 + seed % 2)
    assert sorted(map(spins.cost, found)) == pytest.approx(sorted(spins.cost(all_sides(spins.count))))


@pytest.mark.parametrize(("kind", "density"), [(CycleDual, 0.15), (Semidefinite, 1.0)])
@pytest.mark.parametrize("seed", seeds(6))
def test_the_root_comes_close_to_the_optimum_from_below(kind, density, seed):
    spins = Spins.of(spin_graph(seed, count=14, density=density))
    root, best = kind(spins, np.random.default_rng(seed)), spins.cost(all_sides(spins.count)).min()
    for _ in range(25):
        list(root.round(math.inf))
    assert best - 0.005 * np.abs(spins.weight).sum() < root.bound <= best
