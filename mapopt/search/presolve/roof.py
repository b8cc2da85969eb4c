"""Roof duality (Hammer, Hansen and Simeone 1984): one maximum flow fixes variables as every optimum has them.

Each node of the cut problem gets a mirror image. An edge that wants its ends to agree joins them, and
their images; any other joins each end to the other's image. What the anchor can still reach after a
maximum flow to its own image is on its side. Without frustration, only ties are left.

scipy's flows are 32-bit integers, so capacities are scaled and rounded down. The flow then falls short
by at most the sum of what was rounded off, and no minimum cut crosses an arc that has more to spare.
"""

import math

import numpy as np

from mapopt.arrays import Mask, ints
from mapopt.factors.graph import Graph, Reduction
from mapopt.factors.restriction import restrict
from mapopt.factors.spins import Spins, is_spin_glass

CAPACITY_BITS = 29  # an arc's spare capacity can be twice its own
FEW = 500  # variables; a search of fewer is over before scipy has been imported
MOST_EDGES = 60_000  # a flow cannot be interrupted
STRONG_FIELDS = 0.45  # of the weight of the other edges; with less, frustration leaves nothing to fix


def fix_persistent(graph: Graph) -> Reduction | None:
    if not is_spin_glass(graph) or graph.variable_count < FEW or len(graph.products.reward) > MOST_EDGES:
        return None
    spins = Spins.of(graph)
    if not promising(spins) or not (dead := ruled_out(spins)).any():
        return None
    return restrict(graph, ~dead).reduction


def promising(spins: Spins) -> bool:
    """Whether the pairwise relaxation, whose bound is the roof's, is likely to decide anything."""
    field, weight = spins.second == spins.count - 1, np.abs(spins.weight)
    if weight[field].sum() > STRONG_FIELDS * weight[~field].sum():
        return True
    wanted = spins.weight < 0
    return field.any() and (spins.cut(spins.tie(~field, wanted).flipped) == wanted)[~field].all()


def ruled_out(spins: Spins) -> Mask:
    """The labels that no optimum takes."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    scaled = np.ldexp(np.abs(spins.weight), CAPACITY_BITS - math.frexp(np.abs(spins.weight).max())[1])
    one, other = 2 * spins.first, ints(2 * spins.second + (spins.weight < 0))
    ends = np.concatenate([one, other, one ^ 1, other ^ 1]), np.concatenate([other, one, other ^ 1, one ^ 1])
    capacity = csr_array((np.tile(ints(scaled), 4), ends), (2 * spins.count,) * 2)
    anchor = 2 * spins.count - 2
    spare = capacity - maximum_flow(capacity, anchor, anchor + 1).flow
    reached = breadth_first_order(spare > 2 * (scaled % 1).sum(), anchor, return_predecessors=False)
    dead = np.zeros(2 * spins.count, np.bool_)
    dead[reached ^ 1] = True
    return dead[:anchor]
