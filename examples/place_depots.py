"""Place at most three depots, none further than 450 km from its customers, and draw the map."""

from pathlib import Path

import mapopt

SAMPLES = Path(__file__).parent.parent / "problems"

depots, customers = SAMPLES / "depots.csv", SAMPLES / "customers.csv"
model = mapopt.tables.facility_location(depots, customers, max_open=3, max_distance=450)
result = mapopt.solve(model)
print(result)
print(f"longest trip: {max(model.table(result)['distance']):.0f} km")
mapopt.plot.plot_solution(result, "place_depots.png")
