"""Weights under which the free energy of the messages bounds the true one.

In any order of the variables, ``H(x) = sum over i of H(x[i] | the earlier ones)``. A factor's entropy
given its first variable is at least the terms of its other variables together. So if the factors in which a
variable is not the first weigh at most 1 in all, their weighted entropies bound ``H`` from above.
For pairs this is a mixture of spanning forests. A mean of such weights is as good, and more even.
"""

import numpy as np

from mapopt.arrays import ints, owners, reduce_lists
from mapopt.factors.covering import breadth_first
from mapopt.inference.field import Field
from mapopt.inference.messages import Weights
from mapopt.run import Run

ORDERS = 8  # breadth first from random roots, so that every weight on a tree is 1


def tree_weights(field: Field, run: Run) -> Weights:
    (start, scope), count, adjacency = field.scopes, field.graph.variable_count, field.adjacency()
    factor, rank, rooted = owners(start), np.empty(count, np.int32), np.zeros(len(scope))
    orders = 0
    while orders < ORDERS and not (orders and run.stopped()):
        rank[breadth_first(adjacency, ints(run.rng.permutation(count)))[0]] = np.arange(count)
        orders += 1
        first = rank[scope] == reduce_lists(np.minimum, rank[scope], start, 0)[factor]
        parents = ints(np.bincount(scope[~first], minlength=count))
        rooted[first] += 1 / reduce_lists(np.maximum, parents[scope] * ~first, start, 1)
    rooted /= orders
    return Weights(reduce_lists(np.add, rooted, start, 1.0), rooted)
