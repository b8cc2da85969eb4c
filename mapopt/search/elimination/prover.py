"""Choose an order of elimination, and run it as a prover."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import Floats, Ints, lengths, offsets
from mapopt.factors import covering
from mapopt.factors.cliques import Cliques
from mapopt.factors.graph import Graph
from mapopt.model.storage import Factors
from mapopt.search.elimination.buckets import SLICE, STEP_WORK, Buckets
from mapopt.search.elimination.orders import min_fill_order, sweep_order
from mapopt.search.elimination.plan import MAX_LABELS, Plan, plan_order
from mapopt.search.elimination.tabulation import MAX_ARITY, tabulate

MAX_ENTRIES = 1 << 29  # of all messages; each keeps a byte, and those in use may take twice as much again
NANOSECONDS = 3.0  # for one joint label of one bucket
MAX_FILLED = 4000  # variables; minimum fill takes quadratic time and memory
NEAR_MISS = 64  # an order this many times too large may still be mended by other tie-breaks
ORDERING = 200_000_000  # nanoseconds' worth of tries at a better order, at most
TRY_NANOSECONDS = 8000  # for each variable, of one try
TRY_SHARE = 0.25  # of the best order's work, that the tries may take
MAX_BIAS = 4.0  # later tries multiply the scores by random factors up to this; small ones change too little
FRESH_TRIES = 16  # these draw every factor anew, and the rest vary the best ones
MUTATION = 0.1  # the share of the factors that a variation draws anew


class Elimination:
    """A prover that finds one optimum at its very end. ``work`` estimates all its nanoseconds."""

    def __init__(self, graph: Graph, plan: Plan, values: Floats) -> None:
        self._graph, self._plan, self._values = graph, plan, values
        self._buckets: Buckets | None = None
        self.work = _work(graph, plan)
        self.bound = -math.inf

    def advance(self, cutoff: float, work: int) -> Ints | None:
        if self.bound == math.inf:
            return None
        buckets = self._buckets = self._buckets or Buckets(self._graph.nodes, self._plan, self._values)
        budget = int(work / NANOSECONDS)
        while not buckets.advance(budget):
            budget -= SLICE
            if budget <= 0:
                return None
        labels = buckets.complete(np.empty(self._graph.variable_count, np.int32))
        cost = self._graph.cost(labels)
        self.bound, self._buckets = math.inf, None
        return labels if cost <= cutoff and cost < math.inf else None

    def split(self) -> None:
        return None


def elimination_prover(
    graph: Graph, max_entries: int = MAX_ENTRIES, ordering: int = ORDERING
) -> Elimination | None:
    """A prover for a graph without links, or None if it needs messages of over ``max_entries`` in all.

    Beyond two first orders, about ``ordering`` nanoseconds at most go into the search for a better one.
    """
    if _plainly_wide(graph, math.log2(max_entries)) or (factors := tabulate(graph)) is None:
        return None
    best, least = None, math.inf
    for tries, plan in enumerate(_plans(graph, factors, NEAR_MISS * max_entries)):
        if plan is not None and _fits(plan, factors, max_entries) and _work(graph, plan) < least:
            best, least = plan, _work(graph, plan)
        if tries * TRY_NANOSECONDS * graph.variable_count >= min(ordering + 1, TRY_SHARE * least):
            break
    return None if best is None else Elimination(graph, best, factors.values)


def _plainly_wide(graph: Graph, width: float) -> bool:
    """A graph of width ``w`` has fewer than ``w`` edges a variable, and no clique of over ``w + 1``."""
    sizes, count = graph.nodes.sizes, graph.variable_count
    edges = max(len(graph.products.reward) + len(graph.pairs.first), len(graph.cliques.start) - 1)
    width = min(width, count)
    return bool(
        sizes.max(initial=0) > MAX_LABELS
        or lengths(graph.cliques.start).max(initial=0) > width + 1
        or lengths(graph.choices.start).max(initial=0) > MAX_ARITY
        or (graph.rows and graph.binary and lengths(graph.rows.start).max() > MAX_ARITY**2)
        or edges > (width + 1) * count
    )


def _work(graph: Graph, plan: Plan) -> int:
    joint = lengths(plan.decision_start) @ graph.nodes.sizes[plan.order]
    return int(NANOSECONDS * (joint + STEP_WORK * len(plan.order)))


def _plans(graph: Graph, factors: Factors, limit: int) -> Iterator[Plan | None]:
    """Plans for a sweep, for minimum fill, and then, if that is promising, for its variations."""
    sizes, count = graph.nodes.sizes, graph.variable_count
    adjacency = covering.adjacency(Cliques(offsets(factors.start), factors.scope), count)
    sweep = plan_order(sizes, factors, sweep_order(adjacency), limit)
    yield sweep
    if count > MAX_FILLED:
        return
    bits, random = np.log2(sizes), np.random.default_rng(0)
    bias = best_bias = np.ones(count)
    least = math.inf
    for attempt in itertools.count():
        order = min_fill_order(adjacency, bits, bias, math.log2(limit))
        plan = None if order is None else plan_order(sizes, factors, order, limit)
        yield plan
        if plan is not None and _work(graph, plan) <= least:
            best_bias, least = bias, _work(graph, plan)
        if least == math.inf or (sweep is not None and least > NEAR_MISS * _work(graph, sweep)):
            return
        fresh = random.random(count) < (1 if attempt < FRESH_TRIES else MUTATION)
        bias = np.where(fresh, random.uniform(1, MAX_BIAS, count), best_bias)


def _fits(plan: Plan, factors: Factors, max_entries: int) -> bool:
    held = plan.memory - len(factors.values)
    return bool(plan.decision_start[-1] <= max_entries and held * factors.values.itemsize <= 2 * max_entries)
