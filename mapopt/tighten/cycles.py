"""Frustrated cycles of any length (Sontag and Jaakkola 2007; Sontag, Choe and Li 2012).

Each fractional label is a binary question, "is it taken?". Two such questions on an edge get
different answers with some probability ``d``. A ring is frustrated if, for an odd set F of its steps,
the sum of ``1 - d`` over F and of ``d`` elsewhere is below 1.
"""

import numpy as np

from mapopt.arrays import Array, owners, starts, sums
from mapopt.tighten.beliefs import Beliefs
from mapopt.tighten.cuts import Cycle
from mapopt.tighten.odd_walks import LEAST_VIOLATION, odd_walks


def cycles(beliefs: Beliefs) -> list[Cycle]:
    if len(beliefs.edges) < 3:
        return []
    marginal, label = beliefs.marginals, np.arange(len(beliefs.owner))
    fractional = np.minimum(marginal, 1 - marginal) > LEAST_VIOLATION / 2
    binary = beliefs.sizes[beliefs.owner] == 2
    asked = np.where(binary, beliefs.graph.nodes.twin < label, fractional)  # one question does for a binary
    x, y = beliefs.entry_labels
    entry = np.flatnonzero(asked[x] & asked[y])
    edge, joint = owners(beliefs.edge_start), beliefs.edge_marginals
    differ = _along(beliefs, edge, 0)[entry] + _along(beliefs, edge, 1)[entry] - 2 * joint[entry]
    sources = np.flatnonzero(asked & fractional)
    sources = sources[np.argsort(np.abs(marginal[sources] - 0.5), kind="stable")]
    arcs = np.tile(x[entry], 2), np.tile(y[entry], 2), np.arange(2).repeat(len(entry))
    found = []
    for labels, differs, violation in odd_walks(
        *arcs, np.append(differ, 1 - differ), sources, beliefs.wanted
    ):
        if len(set(beliefs.owner[labels].tolist())) == len(labels):
            found.append(Cycle(labels.tolist(), differs.tolist(), promise=violation * beliefs.scale))
    return found


def _along(beliefs: Beliefs, edge: Array, side: int) -> Array:
    """For each entry, the marginal of its label on this side according to its own edge."""
    variable = beliefs.edges[:, side]
    slot = starts(beliefs.sizes[variable])
    place = beliefs.entry_labels[side] + (slot[:-1] - beliefs.start[variable])[edge]
    return sums(place, beliefs.edge_marginals, slot[-1])[place]
