import numpy as np
import pytest

from mapopt.factors.spins import Spins
from tests.models import seeds, solutions
from tests.spin_glasses import spin_graph


@pytest.mark.parametrize("seed", seeds(12))
def test_every_solution_costs_the_same_as_a_cut_and_as_its_mirror_image(seed):
    graph = spin_graph(seed, count=6)
    spins = Spins.of(graph)
    for labels in solutions(graph):
        sides = Spins.sides(labels)
        assert spins.cost(sides) == spins.cost(~sides) == pytest.approx(graph.cost(labels), abs=1e-12)
        assert (Spins.labels(~sides) == labels).all()


@pytest.mark.parametrize("seed", seeds(12))
def test_a_reduction_has_exactly_the_solutions_that_keep_its_ties(seed):
    graph, rng = spin_graph(seed, count=6), np.random.default_rng(seed)
    spins = Spins.of(graph)
    cut, edges = spins.cut(rng.random(spins.count) < 0.5), rng.permutation(len(spins.weight))[:4]
    smaller, expand = spins.reduction(spins.tie(edges, cut))
    kept = {tuple(each) for each in solutions(graph) if (spins.cut(Spins.sides(each)) == cut)[edges].all()}
    assert {tuple(expand(each)) for each in solutions(smaller)} == kept
    for each in solutions(smaller):
        assert smaller.cost(each) == pytest.approx(graph.cost(expand(each)), abs=1e-12)
