"""Pairs of binary variables: one number an edge."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, floats, ints
from mapopt.factors.nodes import Nodes, margin
from mapopt.jit import helper, unsigned
from mapopt.model.storage import Terms


class Products(NamedTuple):
    """Each costs ``-reward`` when both its labels are taken, with ``reward > 0``.

    Any 2x2 table is one such product plus unary costs. The labels belong to two binary variables,
    ``first`` to the earlier one, and no two products share both variables.
    """

    first: Ints
    second: Ints
    reward: Floats

    def __bool__(self) -> bool:
        return len(self.reward) > 0

    def as_terms(self, new_label: Ints) -> Terms:
        return Terms(new_label[self.first], new_label[self.second], -self.reward)

    def cost(self, chosen: Mask) -> float:
        return -float(self.reward[chosen[self.first] & chosen[self.second]].sum())


NO_PRODUCTS = Products(ints(), ints(), floats())


# The dual: a product hands ``share`` of its reward to its first label and the rest to its second.


@helper
def reparametrise(products: Products, share: Floats, nodes: Nodes) -> None:
    """Clip the shares to their range and add them to the beliefs. What a product keeps is at least 0."""
    for edge, reward in enumerate(products.reward):
        share[edge] = min(max(share[edge], 0.0), reward)
        nodes.cost[unsigned(products.first[edge])] -= share[edge]
        nodes.cost[unsigned(products.second[edge])] -= reward - share[edge]


@helper
def sweep(products: Products, share: Floats, nodes: Nodes, active: Ints) -> None:
    """Level the two margins of each active product, which is the best share at every temperature."""
    for position in active:
        edge = unsigned(position)
        first, second = products.first[edge], products.second[edge]
        wanted = share[edge] + 0.5 * (margin(nodes, first) - margin(nodes, second))
        wanted = wanted if wanted > 0.0 else 0.0  # NaN, where both are dead or both certain, gives 0
        wanted = wanted if wanted < products.reward[edge] else products.reward[edge]
        change = wanted - share[edge]
        share[edge] = wanted
        nodes.cost[unsigned(first)] -= change
        nodes.cost[unsigned(second)] += change


@helper
def undecided(products: Products, nodes: Nodes, active: Ints) -> int:
    """Move the products between two free variables to the front of ``active``, and count them."""
    count = 0
    for position in range(len(active)):
        edge = active[position]
        margins = abs(margin(nodes, products.first[edge])) + abs(margin(nodes, products.second[edge]))
        active[position], active[count] = active[count], edge
        count += margins < np.inf
    return count
