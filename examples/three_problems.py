"""Knapsack, facility location and independent set, each from its own kind of data."""

import networkx as nx

import mapopt
from mapopt import problems

# Items 0 and 3 are worth 6 more together.
knapsack = problems.knapsack([6, 5, 8, 4], weights=[3, 2, 5, 4], capacity=7, pair_values={(0, 3): 6})

# A row of service costs for each customer. Any problem takes extra constraints.
sites = problems.facility_location([4, 3, 5], [[1, 9, 6], [8, 2, 5], [9, 7, 1], [2, 8, 9]])
sites.add_constraint(sites.open.sum() <= 2)

independent_set = problems.independent_set(nx.petersen_graph())

for name, problem in ("knapsack", knapsack), ("facilities", sites), ("independent set", independent_set):
    result = mapopt.solve(problem)
    print(f"{name}: {result.status} {result.objective:g} {result.solution}")
