"""Medians, capacities, assignment and allocation from tables, each with a rule of its own."""

from pathlib import Path

import mapopt
from mapopt import tables

folder = Path(__file__).parent.parent / "problems"
sites = folder / "depots.csv", folder / "customers.csv"

medians = tables.p_median(*sites, p=2)
medians.add_constraint(medians.open["Paris"] + medians.open["Lyon"] <= 1)
print("2 medians:", mapopt.solve(medians).solution["open"])

depots = tables.capacitated_facility_location(*sites, capacity=300)
depots.add_constraint(depots.open["Marseille"] == 1)
print("with capacities:", mapopt.solve(depots).solution["open"])

shop = tables.generalized_assignment(folder / "agents.csv", folder / "options.csv")
shop.add_constraint(shop.agent_of["J2"]["Mill"] == shop.agent_of["J3"]["Mill"])
result = mapopt.solve(shop)
print("assignment:", result.status, result.objective)

network = tables.resource_allocation(folder / "levels.csv", folder / "uses.csv", folder / "resources.csv")
network.add_constraint(network.level("Backup") >= network.level("Games"))
result = mapopt.solve(network)
print("allocation:", result.status, result.solution["levels"])
