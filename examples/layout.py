"""The classic wind farm under a north wind, and then with a corner of the site out of bounds."""

import mapopt
from mapopt import problems

farm = problems.wind_farm(problems.wind_rose(directions=[0], speeds=[12]), turbines=30)
best = mapopt.solve(farm, time_limit=0.5)
print(f"30 turbines: {best.solution['true_power']:,.0f} kW ({best.objective:,.0f} in the pairwise model)")

farm.add_constraint((farm.cells < 600).all(axis=1) @ farm.x == 0, name="village")
moved = mapopt.solve(farm, time_limit=0.5, warm_start=best)
print(f"none in the south-west: {moved.solution['true_power']:,.0f} kW")
mapopt.plot.plot_solution(moved, "layout.png")
