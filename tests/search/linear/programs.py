"""Random programs over binaries, their optima by enumeration, and a driver that checks a prover."""

import numpy as np

from mapopt import Model
from mapopt.factors.graph import rounding
from mapopt.factors.lowering import lower


def graph_of(model):
    return lower(model.content(), 1.0 if model.sense == "min" else -1.0).graph


def random_program(seed, rows, two_sided=False, conflicts=0):
    """With ties, zeros, either sign, real or whole numbers, odd scales, dead labels, or no solution."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 14))
    top = rng.choice([3, 30, 10**6])
    weights = rng.integers(rng.choice([-top, 0, 1]), top, (rows, count)) * rng.choice([1.0, 1.0, 0.1, np.pi])
    costs = [
        rng.integers(-4, 5, count),
        rng.normal(size=count),
        -weights[0],
        weights[0] + top // 3,
        -weights.sum(axis=0) - rng.integers(0, top, count) // 3,
    ][rng.integers(5)] * rng.choice([1.0, 1.0, 1e-9, 1e15])
    model = Model("min")
    x = model.add_binaries(count)
    model.add_terms(costs, x.label(1))
    model.add_terms(costs[:1], x.label(0)[-1:])
    for row in weights:
        use = row @ rng.integers(0, 2, count) + rng.choice([0, 0, 0, -1, 1, -top])
        limits = [(-np.inf, use), (use, np.inf), (-np.inf, use), (use, use), (use - top, use)]
        model.add_rows([count], row, x.label(1), *limits[rng.integers(5 if two_sided else 2)])
    for _ in range(conflicts):
        members = rng.choice(count, min(count, 3), replace=False)
        model.add_conflicts([x.label(0)[members] + rng.integers(0, 2, len(members))])
    graph = graph_of(model)
    dead = rng.random(2 * count) < rng.choice([0.0, 0.0, 0.1])
    return graph.with_costs(np.where(dead, np.inf, graph.nodes.cost))


def enumerated_cost(graph):
    """The least cost, over all solutions at once."""
    count, rows, cliques = graph.variable_count, graph.rows, graph.cliques
    labels = 2 * np.arange(count) + (np.arange(2**count)[:, np.newaxis] >> np.arange(count) & 1)
    cost = graph.constant + graph.nodes.cost[labels].sum(axis=1)
    for row in range(len(rows.lower)):
        terms = slice(*rows.start[row : row + 2])
        use = (labels[:, rows.label[terms] // 2] & 1) @ rows.weight[terms]
        cost[(use < rows.lower[row]) | (use > rows.upper[row])] = np.inf
    for members in np.split(cliques.label, cliques.start[1:-1]):
        cost[(labels[:, members // 2] == members).sum(axis=1) > 1] = np.inf
    return cost.min()


def check_proof(graph, prover, least, work=10**6, splitting=False, step=0.0):
    """Run a prover to its end: its solutions must be new and within the cutoff, and its bounds valid."""
    magnitude, count = graph.magnitude()
    noise, provers, seen = rounding(count) * magnitude, [prover], set()
    best = cutoff = np.inf
    while provers:
        prover = provers.pop(0)
        labels = prover.advance(cutoff, work)
        if labels is not None:
            best = graph.cost(labels)
            assert best < np.inf
            assert best <= cutoff + noise
            assert (id(prover), labels.tobytes()) not in seen
            seen.add((id(prover), labels.tobytes()))
            cutoff = best - max(step, 4 * noise, 1e-300) + noise
        if splitting and (other := prover.split()):
            provers.append(other)
        if prover.bound < np.inf:
            provers.append(prover)
        if least < cutoff - noise:
            assert min((each.bound for each in provers), default=np.inf) <= least + noise
    assert best == least or abs(best - least) <= 6 * noise
