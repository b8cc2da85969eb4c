"""The cuts against a point of the LP: those of its network, and the model's lazy rows."""

import numpy as np

from mapopt.arrays import Floats, Mask, ints, lengths, merge, owners, sums
from mapopt.cutting.core import Cut
from mapopt.cutting.networks import Network
from mapopt.cutting.odd_sets import LEAST_VIOLATION, OddSets
from mapopt.cutting.screened import Screened
from mapopt.goal import Goal
from mapopt.highs.formulation import Formulation
from mapopt.highs.program import scale_rows
from mapopt.model.circuits import Circuit
from mapopt.model.lazy import select_rows
from mapopt.model.storage import ALWAYS, ROW_TOLERANCE, Constraints

NOTICED = 1e-5  # the LP might not move for a cut that is broken by less
OFFER_WORK = 100_000, 30  # fixed, and for each entry of the graph


class Separation:
    def __init__(self, goal: Goal, formulation: Formulation, network: Network | None, odd_sets: bool) -> None:
        self.goal, self._formulation, self._odd_sets = goal, formulation, odd_sets
        self._work, self._offer_work = 0.0, OFFER_WORK[0] + OFFER_WORK[1] * goal.graph.size
        self._sets: OddSets | None = None
        if network:
            self._watch(network)
        # The network's own cuts do better than its circuit's function.
        asked = [lazy.separate for lazy in goal.run.model.lazy if lazy.fractional]
        self._asking = len(asked) > any(isinstance(separate, Circuit) for separate in asked)

    def _watch(self, network: Network) -> None:
        self._sets, self._columns = OddSets(network), self._formulation.indicators(network.label)[2]

    def keep(self, live: Mask) -> None:
        """From now on, leave the other columns out of cuts."""
        if self._sets:
            self._watch(self._sets.network.select(live[self._columns]))

    def take_work(self) -> float:
        work, self._work = self._work, 0.0
        return work

    def cuts(self, values: Floats, whole: bool, thorough: bool, cheap: Mask | None) -> list[Cut]:
        """A whole point that breaks nothing goes to the goal. Unless ``thorough``, only subtours count."""
        cuts = self._network_cuts(values, self._odd_sets and thorough and not whole, cheap)
        goal, circuit = self.goal, self._sets and self._sets.network.circuit
        if (whole and not cuts) or not circuit:
            goal.offer(self._formulation.decode(values))
            self._work += self._offer_work
            if isinstance(goal, Screened):
                cuts += [cut._replace(lasting=True) for cut in self._in_columns(goal.broken, values)]
        if thorough and not whole and self._asking and isinstance(goal, Screened):
            cuts += self._in_columns(goal.broken_at(self._formulation.weights(values)), values)
            self._work += self._offer_work
        return cuts

    def _network_cuts(self, values: Floats, odd: bool, cheap: Mask | None) -> list[Cut]:
        if not (sets := self._sets):
            return []
        value, spare = values[self._columns], None if cheap is None else cheap[self._columns]
        limits = sets.subtours(value) if sets.network.circuit else []
        limits += sets.blossoms(value, spare) if odd else []
        self._work, sets.work = self._work + sets.work + 5 * len(value), 0.0
        return [
            Cut(self._columns[edges], np.ones(len(edges)), -np.inf, most)
            for edges, most in limits
            if value[edges].sum() > most + LEAST_VIOLATION / 4
        ]

    def _in_columns(self, rows: Constraints, values: Floats) -> list[Cut]:
        """Those of the rows that are linear, and that these values break."""
        rows = select_rows(rows, sums(owners(rows.start), rows.second != ALWAYS, len(rows.lower)) == 0)
        row, count = owners(rows.start), len(rows.lower)
        offset, sign, column = self._formulation.indicators(rows.first)
        shift = sums(row, rows.weight * offset, count)
        slack = ROW_TOLERANCE * sums(row, np.abs(rows.weight), count) * (rows.scale == 0)
        keys, weight = merge(row * np.int64(len(values)) + column, rows.weight * sign)
        row, column = map(ints, np.divmod(keys, len(values)))
        weight, lower, upper = scale_rows(row, weight, rows.lower - shift - slack, rows.upper - shift + slack)
        use, start = sums(row, weight * values[column], count), np.searchsorted(row, np.arange(count + 1))
        noticed = NOTICED * sums(row, np.abs(weight), count).clip(min=1) / lengths(start).clip(min=1)
        return [
            Cut(column[start[at] : start[at + 1]], weight[start[at] : start[at + 1]], lower[at], upper[at])
            for at in np.flatnonzero((use > upper + noticed) | (use < lower - noticed))
        ]
