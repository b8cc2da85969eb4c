"""Uncapacitated facility location: open some facilities, and serve each customer from an open one.

A facility is a binary variable. A customer is a variable whose label is its facility, and that label
needs the facility open.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapopt.arrays import Ints
from mapopt.errors import MAX_LABELS, MAX_MAGNITUDE, InputError, check_size
from mapopt.model import Model
from mapopt.model.numbers import numbers
from mapopt.problems.sampling import check_range, seeded

SIDE = 1000  # of the square of a random problem: rounding distances to whole numbers then changes little


class FacilityLocation(Model):
    """``open[j]`` is 1 when facility ``j`` is open, and ``served_by[i][j]`` when it serves customer ``i``."""

    def __init__(self, opening_costs: ArrayLike, service_costs: ArrayLike) -> None:
        super().__init__("min")
        opening = self.opening_costs = numbers(opening_costs, "opening_costs", math.inf)
        service = self.service_costs = numbers(service_costs, "service_costs", math.inf)
        if opening.ndim != 1 or not len(opening):
            raise InputError(f"opening_costs must list one facility or more, not have shape {opening.shape}")
        if service.ndim != 2 or service.shape[1] != len(opening):
            needed = f"a row for each customer and {len(opening)} columns, one for each facility"
            raise InputError(f"service_costs must have {needed}, not shape {service.shape}")
        customers, facilities = service.shape
        self.open = self.add_binaries(facilities)
        self.served_by = self.add_variables(np.full(customers, facilities))
        self.add_factors(self.open.index, np.column_stack([np.zeros(facilities), opening]))
        self.add_factors(self.served_by.index, service)
        choices = np.arange(2 * facilities, self.label_count, dtype=np.int32)
        self.add_implications(choices, np.tile(self.open.label(1), customers))

    def decode(self, assignment: Ints) -> dict[str, Any]:
        return {
            "open": np.flatnonzero(assignment[: len(self.open)]).tolist(),
            "assignment": np.take(assignment, self.served_by.index).tolist(),
        }


def facility_location(opening_costs: ArrayLike, service_costs: ArrayLike) -> FacilityLocation:
    """Minimise the cost of opening facilities and serving every customer.

    ``service_costs`` is customers by facilities. A cost of ``inf`` forbids.
    """
    return FacilityLocation(opening_costs, service_costs)


def random_facility_location(
    facilities: int,
    *,
    customers: int = 0,
    euclidean: bool = True,
    opening_cost: float = 2000.0,
    seed: int = 0,
) -> FacilityLocation:
    """Facility location with whole costs; by default with as many customers as facilities.

    Service costs are distances in a square of side 1000, or else uniform from 0 to 1000. Opening costs
    lie within half of ``opening_cost`` either way.
    """
    customers = customers or facilities
    random = seeded(seed, facilities=facilities, customers=customers)
    check_range(MAX_MAGNITUDE, opening_cost=opening_cost)
    check_size(facilities * customers, MAX_LABELS, "service costs")
    if euclidean:
        sites, homes = random.random((2, 1, facilities)), random.random((2, customers, 1))
        distance = np.hypot(*(homes - sites))
    else:
        distance = random.random((customers, facilities))
    opening = opening_cost * random.uniform(0.5, 1.5, facilities)
    return FacilityLocation(np.rint(opening), np.rint(SIDE * distance))
