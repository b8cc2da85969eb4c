"""A slow twin of the reparametrisation: what each factor still holds at one solution."""

import math

import numpy as np
import pytest

from tests.models import lifted_solution, solutions


def costs_by_solution(graph):
    return [(labels, graph.cost(labels)) for labels in solutions(graph)]


def remainders(dual, labels):
    """The factors' costs at a feasible solution of the lifted graph, less their messages."""
    graph, parts = dual.graph, dual.parts
    chosen, position = graph.nodes.chosen(labels), labels - graph.nodes.start[:-1]
    products, cliques, choices, rows, pairs = (
        graph.products,
        graph.cliques,
        graph.choices,
        graph.rows,
        graph.pairs,
    )
    total = products.cost(chosen) + parts.share @ chosen[products.first]
    total += (products.reward - parts.share) @ chosen[products.second]
    total -= parts.toll.repeat(np.diff(cliques.start)) @ chosen[cliques.label]
    payment = (parts.level.repeat(np.diff(choices.start)) - choices.price).clip(min=0)
    total += choices.cost(chosen) + payment @ chosen[choices.needed]
    total -= parts.multiplier @ rows.use(chosen)
    for edge, (first, second, offset) in enumerate(zip(pairs.first, pairs.second, pairs.offset, strict=True)):
        total += pairs.values[offset + position[first] * graph.nodes.sizes[second] + position[second]]
        total -= parts.pair_message[dual.dense.layout.slot[2 * edge :][:2] + position[[first, second]]].sum()
    return total  # a link's messages cancel wherever its two variables agree


def assert_preserves_costs(dual):
    """The beliefs, as the sweeps left them, and the remainders add up to each feasible solution's cost."""
    for labels, cost in costs_by_solution(dual.lifting.base):
        if cost < math.inf:
            lifted = lifted_solution(dual.graph, labels)
            assert dual.graph.rows.cost(dual.graph.nodes.chosen(lifted)) == 0
            total = dual.graph.constant + dual.belief[lifted].sum() + remainders(dual, lifted)
            assert total == pytest.approx(cost, abs=1e-9 + 1e-13 * np.abs(dual.core.dual).sum())
