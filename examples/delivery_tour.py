"""A delivery round with a budget for tolls, and a rule that is added only where a tour breaks it."""

import numpy as np

import mapopt
from mapopt import problems

random = np.random.default_rng(1)
stops = ["depot", *(f"shop {number}" for number in range(1, 30))]
tour = problems.tsp(coordinates=random.integers(0, 100, (30, 2)), cities=stops)
print(f"shortest: {mapopt.solve(tour).objective:.1f} km")

tolls = random.integers(0, 10, len(tour.x))
tour.add_constraint(tour.x.dot(tolls) <= 100, name="tolls")
print(f"within the tolls: {mapopt.solve(tour).objective:.1f} km")


long_legs = [leg for leg, km in zip(tour.x.names, tour.edges.value, strict=True) if km > 22]


def no_two_long_legs_in_a_row(point):
    for stop in stops:
        meeting = sum(tour.x[leg] for leg in long_legs if stop in leg)
        if point[meeting] > 1:
            yield meeting <= 1


tour.add_lazy_constraints(no_two_long_legs_in_a_row, fractional=True)
result = mapopt.solve(tour, time_limit=10)
print(f"with short legs between: {result.objective:.1f} km, {result.status}")
mapopt.plot.plot_solution(result, "delivery_tour.png")
