"""Products of a side constraint with labels (Caprara, Pisinger and Toth 1999).

Where pair values are rewards, the LP takes a fraction of everything and the gap is all the budget's
doing. No cluster of edges sees that; the budget times a label does.
"""

import numpy as np

from mapopt.arrays import reduce_lists, sums
from mapopt.factors.nodes import NONE
from mapopt.tighten.beliefs import Beliefs
from mapopt.tighten.cuts import RowProduct

MOST_ROWS = 10  # each costs a pass over the edges
LEAST_VIOLATION = 1e-3  # of the row's heaviest weight


def row_products(beliefs: Beliefs) -> list[RowProduct]:
    rows, count = beliefs.graph.rows, len(beliefs.owner)
    if not rows or not len(beliefs.edges):
        return []
    heaviest = reduce_lists(np.maximum, np.abs(rows.weight), rows.start, 0.0)
    pressure = np.abs(beliefs.multipliers) * heaviest
    pressure[reduce_lists(np.maximum, rows.partner, rows.start, NONE) != NONE] = 0
    (x, y), joint, (first, second) = beliefs.entry_labels, beliefs.edge_marginals, beliefs.edges.T
    found = []
    for row in np.argsort(-pressure, kind="stable")[: min(MOST_ROWS, np.count_nonzero(pressure))].tolist():
        side, terms = 1 if beliefs.multipliers[row] > 0 else -1, slice(rows.start[row], rows.start[row + 1])
        weight = sums(rows.label[terms], side * rows.weight[terms], count)
        least = sums(beliefs.owner, weight.clip(max=0), len(beliefs.sizes))
        apart = (
            least.sum()
            - least
            - sums(first, least[second], len(least))
            - sums(second, least[first], len(least))
        )
        limit = rows.upper[row] if side == 1 else -rows.lower[row]
        violation = sums(x, joint * weight[y], count) + sums(y, joint * weight[x], count)
        violation += (weight + apart[beliefs.owner] - limit) * beliefs.marginals
        worst = np.argsort(-violation, kind="stable")[: beliefs.wanted]
        for label in worst[violation[worst] > LEAST_VIOLATION * heaviest[row]].tolist():
            found.append(
                RowProduct(row, label, side, promise=violation[label] * pressure[row] / heaviest[row])
            )
    return found
