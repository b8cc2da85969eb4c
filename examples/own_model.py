"""A model built by hand: give three transmitters channels, and buy upgrades within a budget."""

import itertools

import numpy as np

import mapopt

model = mapopt.Model(sense="max")
channel = {site: model.add_variable(site, ["low", "middle", "high"]) for site in ("hill", "town", "port")}
buy = model.add_binaries(["mast", "amplifier", "filter"])

# A table has an axis for each of its variables, and -inf forbids when maximising.
model.add_factor([channel["hill"]], [5, 3, 1])
model.add_factor([channel["town"]], [4, 4, 2])
model.add_factor([channel["port"], buy["filter"]], [[3, 3], [1, 2], [-np.inf, 4]])
interference = [[-np.inf, -1, 0], [-1, -np.inf, -1], [0, -1, -np.inf]]
for pair in itertools.combinations(channel.values(), 2):
    model.add_factor(pair, interference)

model.add_objective(2 * buy["mast"] + buy["amplifier"] + 3 * buy["mast"] * buy["amplifier"])
model.add_constraint(4 * buy["mast"] + 3 * buy["amplifier"] + 2 * buy["filter"] <= 7, name="budget")

result = mapopt.solve(model)
print(result.status, f"{result.objective:g}", result.solution["assignment"])
