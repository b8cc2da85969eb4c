"""Named problems as models, and seeded generators of them. Nothing here solves."""

from collections.abc import Callable

from mapopt.model import Model
from mapopt.problems.assignments import (
    GeneralizedAssignment,
    generalized_assignment,
    random_generalized_assignment,
)
from mapopt.problems.capacitated import (
    CapacitatedFacilityLocation,
    capacitated_facility_location,
    random_capacitated_facility_location,
)
from mapopt.problems.cliques import Clique, clique, random_clique
from mapopt.problems.cuts import MaxCut, max_cut, random_max_cut
from mapopt.problems.disparities import Stereo, random_stereo_pair, stereo
from mapopt.problems.facilities import FacilityLocation, facility_location, random_facility_location
from mapopt.problems.fields import dense_random, ising_grid, potts_grid, spin_glass
from mapopt.problems.independent_sets import IndependentSet, independent_set, random_independent_set
from mapopt.problems.knapsacks import Knapsack, knapsack, random_knapsack
from mapopt.problems.matchings import Matching, matching, random_matching
from mapopt.problems.medians import PMedian, p_median, random_p_median
from mapopt.problems.placements import QuadraticAssignment, quadratic_assignment, random_quadratic_assignment
from mapopt.problems.portfolios import Portfolio, portfolio, random_portfolio
from mapopt.problems.qubos import Qubo, qubo, random_qubo
from mapopt.problems.resources import ResourceAllocation, random_resource_allocation, resource_allocation
from mapopt.problems.tours import Tsp, random_tsp, tsp
from mapopt.problems.vertex_covers import VertexCover, vertex_cover
from mapopt.problems.wind_farms import Turbine, WindFarm, random_wind_farm, wind_farm, wind_rose

# Each takes a size, then keywords with defaults, among them ``seed``.
GENERATORS: dict[str, Callable[..., Model]] = {
    "knapsack": random_knapsack,
    "facility-location": random_facility_location,
    "independent-set": random_independent_set,
    "clique": random_clique,
    "generalized-assignment": random_generalized_assignment,
    "capacitated-facility-location": random_capacitated_facility_location,
    "p-median": random_p_median,
    "portfolio": random_portfolio,
    "resource-allocation": random_resource_allocation,
    "wind-farm": random_wind_farm,
    "max-cut": random_max_cut,
    "qubo": random_qubo,
    "tsp": random_tsp,
    "quadratic-assignment": random_quadratic_assignment,
    "matching": random_matching,
    "ising-grid": ising_grid,
    "potts-grid": potts_grid,
    "spin-glass": spin_glass,
    "dense-random": dense_random,
}

__all__ = [
    "GENERATORS",
    "CapacitatedFacilityLocation",
    "Clique",
    "FacilityLocation",
    "GeneralizedAssignment",
    "IndependentSet",
    "Knapsack",
    "Matching",
    "MaxCut",
    "PMedian",
    "Portfolio",
    "QuadraticAssignment",
    "Qubo",
    "ResourceAllocation",
    "Stereo",
    "Tsp",
    "Turbine",
    "VertexCover",
    "WindFarm",
    "capacitated_facility_location",
    "clique",
    "dense_random",
    "facility_location",
    "generalized_assignment",
    "independent_set",
    "ising_grid",
    "knapsack",
    "matching",
    "max_cut",
    "p_median",
    "portfolio",
    "potts_grid",
    "quadratic_assignment",
    "qubo",
    "random_capacitated_facility_location",
    "random_clique",
    "random_facility_location",
    "random_generalized_assignment",
    "random_independent_set",
    "random_knapsack",
    "random_matching",
    "random_max_cut",
    "random_p_median",
    "random_portfolio",
    "random_quadratic_assignment",
    "random_qubo",
    "random_resource_allocation",
    "random_stereo_pair",
    "random_tsp",
    "random_wind_farm",
    "resource_allocation",
    "spin_glass",
    "stereo",
    "tsp",
    "vertex_cover",
    "wind_farm",
    "wind_rose",
]
