"""Prices on the side rows, for a search whose moves know only the costs of labels.

A price moves against a broken row, and back towards zero while the row holds. Its step grows while the
direction stays the same and halves when that turns, so the search keeps crossing the row's limit.
"""

import numpy as np

from mapopt.arrays import Floats, Mask, floats, lengths, owners, reduce_lists, sums
from mapopt.factors.graph import Graph
from mapopt.factors.nodes import NONE
from mapopt.factors.rows import NO_ROWS, Rows
from mapopt.model.storage import join

GROWTH = 1.5
STEPS = 0.01, 0.2, 1e4  # the least, the first and the greatest, in typical costs for a typical weight


class Penalties:
    """``typical`` is the size of a cost that a move changes."""

    def __init__(self, graph: Graph, typical: float) -> None:
        self._rows, self._typical = NO_ROWS, typical
        self._price = self._step = self._heading = self._unit = floats()
        self._seen: set[tuple[float, float, float]] = set()
        start, label = graph.cliques
        ones = np.ones(len(start) - 1)
        self.add(graph.rows)
        self.add(Rows(start, label, np.full_like(label, NONE), np.ones(len(label)), -np.inf * ones, ones))

    def add(self, rows: Rows) -> None:
        if rows:
            total, zeros = reduce_lists(np.add, np.abs(rows.weight), rows.start, 0.0), 0 * lengths(rows.start)
            unit = self._typical * lengths(rows.start) / np.where(total > 0, total, 1.0)
            self._rows = join([self._rows, rows], NO_ROWS) if self._rows else rows
            self._unit, self._step = np.append(self._unit, unit), np.append(self._step, STEPS[1] * unit)
            self._price, self._heading = np.append(self._price, zeros), np.append(self._heading, zeros)

    def add_new(self, rows: Rows) -> None:
        """Add those of the rows that have not come this way before."""
        weighed = sums(owners(rows.start), rows.weight * np.sqrt(2.0 + rows.label), len(rows.lower))
        keys = list(zip(weighed.tolist(), rows.lower.tolist(), rows.upper.tolist(), strict=True))
        self.add(rows.select(np.array([key not in self._seen for key in keys], np.bool_)))
        self._seen.update(keys)

    def charges(self, chosen: Mask) -> Floats:
        """Move the prices, after a search has ended at these labels. Returns what each label should pay."""
        rows, price = self._rows, self._price
        use = rows.use(chosen)
        excess = 1.0 * (use > rows.upper) - (use < rows.lower)
        heading = np.where(excess != 0, excess, -np.sign(price))
        step = self._step * np.choose(np.int8(heading * self._heading + 1), [0.5, 1.0, GROWTH])
        self._step, self._heading = step.clip(STEPS[0] * self._unit, STEPS[2] * self._unit), heading
        self._price = price + heading * np.where(
            excess != 0, self._step, np.minimum(self._step, np.abs(price))
        )
        charge = self._price.repeat(lengths(rows.start)) * rows.weight * chosen[rows.partner]
        return sums(rows.label, charge, len(chosen) - 1)
