"""The open nodes of a search that plunges, and after a dead end goes on from the node of least bound."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Any, Generic, TypeVar

MEMORY = 1 << 28  # bytes in waiting nodes; past that the search goes depth first
OVERHEAD = 500  # bytes for a node beside its arrays

Node = TypeVar("Node", bound=Any)  # a named tuple with a field ``bound``


class Frontier(Generic[Node]):
    """``current`` is the node to work on, and None once the search is over."""

    def __init__(self, root: Node) -> None:
        self.current: Node | None = root
        self._heap: list[tuple[float, int, Node]] = []
        self._stack: list[Node] = []  # what the heap has no memory for
        self._serials = itertools.count()

    @property
    def bound(self) -> float:
        nodes = [*filter(None, [self.current]), *self._stack, *(node for _, _, node in self._heap[:1])]
        return min((node.bound for node in nodes), default=math.inf)

    def branch(self, first: Node, second: Node) -> None:
        """Replace the current node by its children."""
        self.current = first
        if len(self._heap) * (OVERHEAD + sum(getattr(field, "nbytes", 0) for field in second)) < MEMORY:
            heapq.heappush(self._heap, (second.bound, -next(self._serials), second))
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
        twin._heap, twin._serials, self._heap = self._heap[3::2], self._serials, self._heap[::2]
        return twin
