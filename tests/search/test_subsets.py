import itertools
import math

import numpy as np
import pytest

from mapopt import Model
from mapopt.factors.lowering import lower
from mapopt.search.subsets import setting_up, subset_prover
from tests.models import random_graph

COUNT = 9


def dense_graph(seed):
    """Products of either sign, under budgets, covering rows and equations."""
    rng, model = np.random.default_rng(seed), Model("max")
    x = model.add_binaries(COUNT)
    scale = [1.0, 1e-7, math.pi * 1e6][seed % 3]
    model.add_objective(x.quadratic(scale * rng.integers(-20 * (seed % 2), 30, (COUNT, COUNT))))
    for _ in range(1 + seed % 3):
        use = rng.integers(-4 * (seed % 5 == 0), 9, COUNT) + 0.1 * (seed % 4)
        middle = round(float(use @ (rng.random(COUNT) < rng.random())), 1)
        limits = [(-np.inf, middle), (middle, np.inf), (middle, middle), (middle - 5, middle + 5)]
        model.add_rows([COUNT], use, x.label(), *limits[rng.integers(4)])
    return lower(model.content(), -1.0).graph


@pytest.mark.parametrize("splitting", [False, True])
def test_each_solution_within_the_cutoff_comes_once(splitting):
    every = 2 * np.arange(COUNT, dtype=np.int32) + np.int32(list(itertools.product([0, 1], repeat=COUNT)))
    total = 0
    for seed in range(splitting, 40, 2 + splitting):
        graph = dense_graph(seed)
        assert setting_up(graph) < math.inf
        costs = np.array([graph.cost(labels) for labels in every])
        cutoff = min(np.sort(costs)[seed % 9], 1e300)
        cutoff += 1e-9 * graph.products.reward.max()
        provers, found = [subset_prover(graph, every[costs.argmin() if seed % 7 else seed])], []
        for prover in provers:
            while prover.bound < np.inf:
                if (labels := prover.advance(cutoff, 300)) is not None:
                    found.append(tuple(labels))
                if splitting and (other := prover.split()):
                    provers.append(other)
        assert sorted(found) == sorted(map(tuple, every[costs <= cutoff]))
        total += len(found)
    assert total > 30


def test_only_products_under_linear_rows_are_taken():
    for graph in map(random_graph, range(50)):
        if graph.kinds != {"products", "rows"} or not graph.rows.linear:
            assert setting_up(graph) == math.inf
