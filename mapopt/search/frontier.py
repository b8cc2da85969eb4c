"""A search that plunges, and after a dead end goes on from the open node of least bound."""

from __future__ import annotations

import copy
import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from mapopt.arrays import Ints
from mapopt.factors.graph import Graph

MEMORY = 1 << 28  # bytes in waiting nodes; past that the search goes depth first
OVERHEAD = 500  # bytes for a node beside its arrays

Node = TypeVar("Node", bound=Any)  # a named tuple with a field ``bound``


class Frontier(Generic[Node]):
    """``current`` is the node to work on, and None once the search is over."""

    def __init__(self, root: Node) -> None:
        self.current: Node | None = root
        self._heap: list[tuple[float, int, Node]] = []
        self._stack: list[Node] = []  # what the heap has no memory for
        self._serial = 0  # falls, so that the latest of equal nodes comes first

    @property
    def bound(self) -> float:
        nodes = [*filter(None, [self.current]), *self._stack, *(node for _, _, node in self._heap[:1])]
        return min((node.bound for node in nodes), default=math.inf)

    def branch(self, first: Node, second: Node) -> None:
        """Replace the current node by its children."""
        self.current = first
        if len(self._heap) * (OVERHEAD + sum(getattr(field, "nbytes", 0) for field in second)) < MEMORY:
            self._serial -= 1
            heapq.heappush(self._heap, (second.bound, self._serial, second))
        else:
            self._stack.append(second)

    def close(self) -> None:
        """Be done with the current node."""
        self.current = (
            self._stack.pop() if self._stack else heapq.heappop(self._heap)[2] if self._heap else None
        )

    def split(self) -> Frontier[Node] | None:
        """Hand over every other waiting node."""
        if len(self._heap) < 2:
            return None
        self._heap.sort()
        twin = Frontier(self._heap[1][2])
        twin._heap, twin._serial, self._heap = self._heap[3::2], self._serial, self._heap[::2]
        return twin


class FrontierProver(ABC, Generic[Node]):
    """A ``Prover`` whose tree takes turns with a search for solutions. It returns ever cheaper ones.

    Both are generators of the work that they have done, and can be started anew at any time.
    """

    improving_share: ClassVar[float]  # of the work

    def __init__(self, graph: Graph, root: Node, rng: np.random.Generator) -> None:
        self._graph, self._frontier, self._rng = graph, Frontier(root), rng
        self._cost, self._cutoff = math.inf, 2 * graph.magnitude()[0] + 1  # above that there is no solution
        self._found: Ints | None = None
        self._work = [0.0, 0.0]  # of the tree, and of the other search

    @abstractmethod
    def _searching(self) -> Iterator[float]: ...

    @abstractmethod
    def _improving(self) -> Iterator[float]: ...

    @abstractmethod
    def _can_improve(self) -> bool: ...

    @cached_property
    def _turns(self) -> tuple[Iterator[float], Iterator[float]]:
        return self._searching(), self._improving()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, for another thread or process, has generators and scratch space of its own."""
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def advance(self, cutoff: float, work: int) -> Ints | None:
        self._cutoff, until = min(self._cutoff, cutoff), sum(self._work) + max(work, 1)
        while sum(self._work) < until and self._frontier.current and self._found is None:
            improving = self._can_improve() and self._work[1] < self.improving_share * sum(self._work)
            self._work[improving] += next(self._turns[improving], 0.0)
        found, self._found = self._found, None
        return found

    def _improves(self, labels: Ints, cost: float) -> bool:
        """Take a solution, if it is the best so far and within the cutoff."""
        if better := cost <= self._cutoff and cost < self._cost:
            self._found, self._cost = labels, cost
        return better

    @property
    def bound(self) -> float:
        return self._frontier.bound

    def split(self) -> Self | None:
        if (frontier := self._frontier.split()) is None:
            return None
        twin = copy.copy(self)
        twin._frontier, twin._rng, twin._work = frontier, self._rng.spawn(1)[0], list(self._work)
        return twin
