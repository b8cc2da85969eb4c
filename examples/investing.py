"""Three assets out of eight, in lots of 5%: the safest portfolio under a rule, and the whole frontier."""

from pathlib import Path

import mapopt

returns = Path(__file__).parent.parent / "problems" / "returns.csv"
model = mapopt.tables.portfolio(returns, assets=3, lots=20, min_holding=0.1)
model.add_constraint(model.share("Oak") + model.share("Yew") <= 0.4, name="slow growers")

print("least variance:", mapopt.solve(model).solution["weights"])

frontier = mapopt.frontier(model, points=6)
solved = [point.result for point in frontier if point.result.solution]
print(f"{len(solved)} points, all", *{result.status for result in solved})
frontier.plot("investing.png")
