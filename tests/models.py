"""Small random models of every kind, and their answers by enumeration."""

import itertools
import os

import numpy as np

from mapopt import Model
from mapopt.factors.lowering import lower

PARTS = ("terms", "pairs", "tables", "conflicts", "implications", "choices", "rows", "quadratic_rows")


def random_model(seed, parts=None, *, binary=None, size=None, scale=1.0):
    """A model with the named parts, or a random mix; with ties, forbidden entries and either sense."""
    rng = np.random.default_rng(seed)
    parts = [part for part in PARTS if rng.random() < 0.4] if parts is None else parts
    binary = rng.random() < 0.4 if binary is None else binary
    count = size or int(rng.integers(3, 9 if binary else 7))
    sizes = np.full(count, 2) if binary else rng.choice([1, 2, 2, 2, 3, 3, 5], count)
    model = Model(str(rng.choice(["min", "max"])))
    x = model.add_variables(sizes)
    whole, forbidding = rng.random() < 0.5, rng.choice([0.0, 0.0, 0.1])

    def costs(shape):
        return scale * (rng.integers(-4, 5, shape) if whole else rng.normal(size=shape))

    def table(shape):
        return np.where(
            rng.random(shape) < forbidding, np.inf if model.sense == "min" else -np.inf, costs(shape)
        )

    def labels(shape):
        return rng.integers(0, sizes.sum(), shape)

    model.add_terms(costs(sizes.sum()), np.arange(sizes.sum()))
    model.add_objective(float(costs(())))
    if "terms" in parts:
        model.add_terms(costs(3 * count), labels(3 * count), labels(3 * count))
    for arity in [2] * 2 * count * ("pairs" in parts) + [3, 3, 1] * ("tables" in parts):
        scope = rng.choice(count, arity, replace=False)
        model.add_factor(scope, table(tuple(sizes[scope])))
    if "conflicts" in parts:
        for width in [2] * (count // 2) + [3]:
            members = rng.choice(count, width, replace=False)
            model.add_conflicts([x.label(sizes - 1)[members] if rng.random() < 0.8 else labels(width)])
    if "implications" in parts:
        model.add_implications(labels(2), labels(2))
    if "choices" in parts and (sizes == 2).any():
        for _ in range(2):
            customer = model.add_variables([3])
            model.add_factors(customer.index, table((1, 3)))
            needy = customer.label(0) + np.arange(rng.integers(2, 4))
            model.add_implications(needy, rng.choice(x.label(0)[sizes == 2], len(needy)) + 1)
    for name in sorted({"rows", "quadratic_rows"}.intersection(parts)) * int(rng.integers(1, 3)):
        label = labels(2 * count)
        partner = np.where(rng.random(len(label)) < 0.4 * (name != "rows"), labels(len(label)), -1)
        weight = rng.integers(-2, 7, len(label)) * rng.choice([1, 1, 0.1, np.pi])
        chosen = np.isin(np.arange(sizes.sum() + 1), [*(x.label(0) + rng.integers(0, sizes)), sizes.sum()])
        use = weight @ (chosen[label] & chosen[partner])
        limits = [(-np.inf, use), (use, np.inf), (use, use), (-np.inf, use - 1)][rng.integers(4)]
        model.add_rows([len(label)], weight, label, *np.round(limits, 14), partners=partner)
    return model


def random_graph(seed, parts=None, **options):
    model = random_model(seed, parts, **options)
    return lower(model.content(), 1.0 if model.sense == "min" else -1.0).graph


def assignments(start):
    """Every list of label positions, for variables with these first labels."""
    return (np.array(each, np.int32) for each in itertools.product(*map(range, np.diff(start))))


def solutions(graph):
    """Every list of labels."""
    return ((each + graph.nodes.start[:-1]).astype(np.int32) for each in assignments(graph.nodes.start))


def least_cost(graph):
    return min(map(graph.cost, solutions(graph)))


def optimum(model):
    """The best objective of a model, or None if it is infeasible."""
    content = model.content()
    values = [content.objective(each) for each in assignments(model.start) if content.satisfies(each)]
    return (min if model.sense == "min" else max)(filter(np.isfinite, values), default=None)


def lifted_solution(graph, labels):
    """Extend a solution to the joint variables of a lifted graph, or None where one has no label for it."""
    labels, links, (start, *_) = list(labels), graph.links, graph.nodes
    for joint in range(len(labels), graph.variable_count):
        fits = np.ones(start[joint + 1] - start[joint], bool)
        for link in np.flatnonzero(links.parent == joint):
            own, parts = np.split(links.group[links.offset[link] : links.offset[link + 1]], [len(fits)])
            fits &= own == parts[labels[links.child[link]] - start[links.child[link]]]
        if not fits.any():
            return None
        labels.append(start[joint] + fits.argmax())
    return np.array(labels, np.int32)


def check_result(model, result, best, scale=1.0):
    """The solution holds, the bound is valid, and a proof is true. ``best`` is None if infeasible."""
    sign, slack = (1 if model.sense == "min" else -1), 1e-9 * (abs(best or 0) + 10 * scale)
    if result.objective is not None:
        assert model.evaluate(result.assignment) == result.objective
    if best is None:
        assert result.status in ("infeasible", "unknown")
        return
    assert result.status != "infeasible"
    assert sign * result.bound <= sign * best + 1e-3 * slack
    if result.status == "optimal":
        assert abs(result.objective - best) <= slack


def check_prover(goal, prover, least=None):
    """In the smallest steps, and split wherever possible, a prover reaches the optimum under valid bounds."""
    least = least_cost(goal.graph) if least is None else least
    provers, slack = [prover] if prover else [], 1e-10 * goal.magnitude[0]
    while provers:
        for each in provers:
            if (labels := each.advance(goal.cutoff, 1)) is not None:
                goal.offer(labels)
        provers += filter(None, [provers[0].split()] if len(provers) < 3 else [])
        assert min(goal.cost, *(each.bound for each in provers)) <= least + slack
        provers = [each for each in provers if each.bound < np.inf]
    assert goal.cost == least or abs(goal.cost - least) <= slack


def seeds(count):
    """So many seeds, times the environment's MAPOPT_EFFORT for a longer run."""
    return range(count * int(os.environ.get("MAPOPT_EFFORT", "1")))
