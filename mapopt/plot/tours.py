"""A tour on a map of its cities."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mapopt.plot.figures import CHOSEN, dot_size, name_points, title
from mapopt.problems.solutions import assignment_of
from mapopt.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems.tours import Tsp

MAX_NAMED = 40  # cities; more names would cover each other


def draw(model: Tsp, result: Result, axes: Axes) -> None:
    points = np.asarray(model.coordinates)[:, :2]
    points = points[:, ::-1] if model.metric == "GEO" else points  # which has the latitude first
    order = model.order(assignment_of(result))
    axes.plot(*points[np.append(order, order[0])].T, color=CHOSEN, linewidth=1.0, zorder=1)
    axes.scatter(points[:, 0], points[:, 1], dot_size(len(points)) / 2, "0.2", linewidths=0)
    if model.directed:
        axes.annotate(
            "", points[order[1]], points[order[0]], arrowprops={"arrowstyle": "->", "color": CHOSEN}
        )
    if len(points) <= MAX_NAMED:
        name_points(axes, model.nodes, points, size="x-small")
    axes.set_aspect("equal", "datalim")
    title(axes, f"A tour of {len(points):,} cities, of length {number(result.objective)}")
