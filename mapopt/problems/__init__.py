"""Named problems as models, and seeded generators of them. Nothing here solves."""

from collections.abc import Callable

from mapopt.model import Model
from mapopt.problems.cliques import Clique, clique, random_clique
from mapopt.problems.facilities import FacilityLocation, facility_location, random_facility_location
from mapopt.problems.fields import dense_random, ising_grid, potts_grid, spin_glass
from mapopt.problems.independent_sets import IndependentSet, independent_set, random_independent_set
from mapopt.problems.knapsacks import Knapsack, knapsack, random_knapsack

# Each takes a size, then keywords with defaults, among them ``seed``.
GENERATORS: dict[str, Callable[..., Model]] = {
    "knapsack": random_knapsack,
    "facility-location": random_facility_location,
    "independent-set": random_independent_set,
    "clique": random_clique,
    "ising-grid": ising_grid,
    "potts-grid": potts_grid,
    "spin-glass": spin_glass,
    "dense-random": dense_random,
}

__all__ = [
    "GENERATORS",
    "Clique",
    "FacilityLocation",
    "IndependentSet",
    "Knapsack",
    "clique",
    "dense_random",
    "facility_location",
    "independent_set",
    "ising_grid",
    "knapsack",
    "potts_grid",
    "random_clique",
    "random_facility_location",
    "random_independent_set",
    "random_knapsack",
    "spin_glass",
]
