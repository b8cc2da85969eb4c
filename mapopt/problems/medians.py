"""The p-median problem: open exactly p facilities, and serve each customer from the nearest.

It is facility location with no opening costs and one row.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from mapopt.errors import InputError, require
from mapopt.model.numbers import numbers
from mapopt.problems.facilities import FacilityLocation, random_facility_location
from mapopt.problems.sites import Sites


class PMedian(FacilityLocation):
    """Facility location in which ``p`` facilities open, at no cost."""

    def __init__(self, service_costs: ArrayLike, p: int, sites: Sites | None = None) -> None:
        service = numbers(service_costs, "distances", math.inf)
        if service.ndim != 2 or not service.size:
            raise InputError(f"distances must be customers by facilities, not have shape {service.shape}")
        self.p = require("p", p, int, 1)
        if p > service.shape[1]:
            raise InputError(f"p is {p}, but there are only {service.shape[1]} facilities")
        super().__init__(np.zeros(service.shape[1]), service, sites)
        self.add_constraint(self.open.sum() == p, name="p")


def p_median(distances: ArrayLike, p: int, demands: ArrayLike | None = None) -> PMedian:
    """Open ``p`` facilities, for the least total of each customer's demand times its distance.

    ``distances`` is customers by facilities, and ``inf`` forbids. Demands are 1 unless given.
    """
    service = numbers(distances, "distances", math.inf)
    if demands is not None:
        demand = numbers(demands, "demands")
        if service.ndim != 2 or demand.shape != service.shape[:1] or (demand < 0).any():
            raise InputError("demands must have a number of at least 0 for each row of distances")
        np.multiply(service, demand[:, np.newaxis], out=service, where=service < math.inf)
    return PMedian(service, p)


def random_p_median(facilities: int, *, p: int = 0, customers: int = 0, seed: int = 0) -> PMedian:
    """Whole distances in a square of side 1000. By default a tenth of the facilities open."""
    service = random_facility_location(facilities, customers=customers, seed=seed).service_costs
    return PMedian(service, p or max(1, facilities // 10))
