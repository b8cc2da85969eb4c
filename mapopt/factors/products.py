"""Pairs of binary variables: one number an edge."""

from typing import NamedTuple

from mapopt.arrays import Floats, Ints, Mask, floats, ints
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
