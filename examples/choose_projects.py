"""Choose projects from a spreadsheet, with synergies, conflicts, prerequisites and pick-one groups."""

from pathlib import Path

import mapopt

SAMPLES = Path(__file__).parent.parent / "problems"

limits, pairs = {"cost": 2000, "staff": 70}, SAMPLES / "pairs.csv"
model = mapopt.tables.knapsack(SAMPLES / "projects.csv", limits, pairs=pairs, at_most_one="area")
result = mapopt.solve(model)
print(result)
result.plot("choose_projects.png")
