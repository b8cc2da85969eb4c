"""A wind farm from above: its cells, each turbine's true power, and the wind rose beside them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mapopt.plot.figures import CHOSEN, LEFT_OUT, dot_size, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems import WindFarm

ROSE, SCALE = (1.06, 0.66, 0.28, 0.28), (1.1, 0.0, 0.04, 0.55)  # boxes, in parts of the panel


def draw(model: WindFarm, result: Result, axes: Axes) -> None:
    table = model.table(result)
    axes.scatter(
        model.cells[:, 0], model.cells[:, 1], dot_size(10 * len(model.cells)), LEFT_OUT, linewidths=0
    )
    size = 2 * dot_size(len(table["x"]))
    turbines = axes.scatter(table["x"], table["y"], size, table["power"], edgecolors="black", linewidths=0.5)
    axes.figure.colorbar(turbines, cax=axes.inset_axes(SCALE), label="true power, kW")
    axes.set(xlabel="metres east", ylabel="metres north", box_aspect=1)
    axes.set_aspect("equal", adjustable="datalim")
    powers = f"{sum(table['power']):,.0f} kW; {result.objective:,.0f} kW in the pairwise model"
    title(axes, f"{len(table['x'])} turbines: {powers}")
    rose = axes.inset_axes(ROSE, projection="polar")
    rose.set(theta_zero_location="N", theta_direction=-1, yticks=[])
    rose.set_xticks([0], ["wind from N"], size="x-small")
    width = 2 * np.pi / max(len(model.rose.directions), 12)
    rose.bar(np.radians(model.rose.directions), model.rose.probability.sum(axis=1), width, color=CHOSEN)
