"""Branch and bound on a warm dual state, as a prover. It works on any graph."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np

from mapopt.arrays import Ints
from mapopt.dual.ascent import Ascent
from mapopt.search.branching import BOUND, CLOSED, DEPTH, ROUND, SWEEPS, Tree, explore

MEMORY = 1 << 25  # numbers in saved states: 256 MB at most, and only as deep as the search goes


class DualSearch:
    """Searches from a copy of the root's state. It also returns guesses, which may be infeasible."""

    def __init__(self, root: Ascent) -> None:
        dual = self.dual = root.dual.copy()
        base = dual.lifting.base
        levels = labels = len(base.nodes.cost) + 1
        slots = 1 + max(1, min(levels, MEMORY // len(dual.vector)))
        self.tree = Tree(
            counters=np.array([0, 0, len(dual.core.active), base.variable_count]),
            gauges=np.array([root.bound, root.bound, root.temperature or root.hot, root.ceiling]),
            label=np.zeros(levels, np.int32),
            taken=np.zeros(levels, np.bool_),
            pending=np.zeros(levels, np.bool_),
            bound=np.zeros(levels),
            temperature=np.zeros(levels),
            marginal=np.zeros(levels),
            smoothed=np.zeros(levels),
            active=np.zeros(levels, np.int64),
            vector=dual.vector,
            saved=np.empty((slots, len(dual.vector))),
            saved_depth=np.full(slots, -1),
            gain=np.zeros((2, labels)),
            trials=np.zeros((2, labels)),
        )
        self._round_work = dual.work * SWEEPS

    def __getstate__(self) -> dict[str, Any]:
        """Of the saved states only the root's travels, from which the others can be had again."""
        tree = self.tree
        return vars(self) | {
            "tree": tree._replace(saved=tree.saved[-1].copy(), saved_depth=0 * tree.saved_depth - 1)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        saved = np.empty((len(self.tree.saved_depth), len(self.tree.vector)))
        saved[-1] = self.tree.saved
        self.tree = self.tree._replace(saved=saved)

    def advance(self, cutoff: float, work: int) -> Ints | None:
        rounds = max(1, work // self._round_work)
        guessed = explore(self.dual.core, self.dual.dense, self.tree, float(cutoff), rounds)
        return self.guess() if guessed else None

    def guess(self) -> Ints:
        """The labels that the present node's beliefs favour."""
        nodes = self.dual.lifting.base.nodes
        return nodes._replace(cost=self.dual.belief[: len(nodes.cost)]).cheapest()

    @property
    def left(self) -> float:
        """The part of the tree that is still open, if the two branches of each node were equal."""
        depth = int(self.tree.counters[DEPTH])
        here = 0.5**depth * (self.tree.counters[ROUND] != CLOSED)
        return float(here + (0.5 ** (1 + np.flatnonzero(self.tree.pending[:depth]))).sum())

    @property
    def bound(self) -> float:
        tree, depth = self.tree, self.tree.counters[DEPTH]
        here = math.inf if tree.counters[ROUND] == CLOSED else tree.gauges[BOUND]
        return float(tree.bound[:depth].min(where=tree.pending[:depth], initial=here))

    def split(self) -> DualSearch | None:
        """Hand over the untried branch nearest the root."""
        tree, depth = self.tree, self.tree.counters[DEPTH]
        if tree.pending[:depth].sum() + (tree.counters[ROUND] != CLOSED) < 2:
            return None
        level, twin = int(tree.pending[:depth].argmax()), copy.copy(self)
        twin.dual = self.dual.copy()
        twin.dual.core.active[:] = self.dual.core.active
        arrays = {name: value.copy() for name, value in tree._asdict().items() if name != "saved"}
        twin.tree = Tree(**arrays, saved=twin.tree.saved)._replace(vector=twin.dual.vector)
        slot = level % (len(tree.saved) - 1)
        twin.tree.saved[slot] = tree.saved[slot]
        twin.tree.counters[DEPTH], twin.tree.counters[ROUND] = level + 1, CLOSED
        tree.pending[level] = False
        return twin
