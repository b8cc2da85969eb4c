"""Facilities at their locations, joined by their flows.

Locations have only distances, so classical scaling finds points in the plane that about fit those.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mapopt.arrays import Matrix
from mapopt.plot.figures import CHOSEN, LEFT_OUT, dot_size, name_points, title
from mapopt.problems.solutions import assignment_of
from mapopt.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems.placements import QuadraticAssignment

MAX_NAMED = 50  # facilities
FLOWS_EACH = 3  # only the heaviest flows are drawn, so many for each facility
WIDEST = 4.0  # points


def draw(model: QuadraticAssignment, result: Result, axes: Axes) -> None:
    from matplotlib.collections import LineCollection

    places, count = _scaled(model.distances), len(model.facilities)
    points, flow = places[assignment_of(result)[:count]], np.triu(np.abs(model.flows + model.flows.T), 1)
    pairs = np.argwhere(flow)[np.argsort(-flow[flow > 0])[: FLOWS_EACH * count]]
    widths = WIDEST * flow[*pairs.T] / (flow.max() or 1.0)
    axes.add_collection(
        LineCollection(list(points[pairs]), colors=CHOSEN, linewidths=widths, alpha=0.5, zorder=1)
    )
    axes.scatter(places[:, 0], places[:, 1], dot_size(len(places)), LEFT_OUT, linewidths=0)
    axes.scatter(points[:, 0], points[:, 1], dot_size(len(places)), "0.2", linewidths=0)
    if count <= MAX_NAMED:
        name_points(axes, model.facilities, points)
    axes.set_axis_off()
    title(axes, f"{count:,} facilities and their heaviest flows, at a cost of {number(result.objective)}")


def _scaled(distances: Matrix) -> Matrix:
    squares = (distances + distances.T) ** 2
    squares -= squares.mean(axis=0)
    values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
    return np.pad(vectors * np.sqrt(values.clip(min=0)), ((0, 0), (1, 0)))[:, [-1, -2]]
