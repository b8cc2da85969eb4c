"""Three ways to set the multipliers of a quadratic knapsack with five constraints, beside the exact LP.

Usage: python five_constraints.py [PICTURE]
"""

import sys

from matplotlib.figure import Figure

import mapopt
from mapopt import problems

METHODS = {"bisection": "mplp", "AD3": "ad3", "cutting planes": "cutting-plane"}
FLOOR = 1e-9  # a logarithmic axis cannot show 0

model = problems.random_knapsack(60, rows=5, pair_density=0.5, tightness=0.25)
exact = mapopt.Relaxation(model).exact_lp()
print(f"exact LP: {exact:.2f}")

ax = Figure(figsize=(7, 4.2), layout="constrained").add_subplot()
for name, method in METHODS.items():
    mapopt.solve(problems.random_knapsack(8, rows=5), method)  # so that the run does not pay for loading code
    result = mapopt.solve(model, method, time_limit=1, threads=1)
    points = [point for point in result.trace if point.bound is not None]
    above = [max(point.bound / exact - 1, FLOOR) for point in points]
    ax.step([point.seconds for point in points], above, where="post", label=name, marker="o", markevery=[-1])
    print(f"{name}: bound {result.bound:.2f} ({above[-1]:.4%} above the LP), solution {result.objective:g}")

ax.set(xscale="log", yscale="log", xlabel="seconds", ylabel="bound above the exact LP, as a part of it")
ax.grid(alpha=0.3)
ax.legend()
ax.figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "five_constraints.png", dpi=150)
