"""A graph with its matched edges."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mapopt.plot.figures import title
from mapopt.plot.graphs import draw_graph
from mapopt.problems.graphs import Graph
from mapopt.problems.solutions import assignment_of
from mapopt.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems.matchings import Matching


def draw(model: Matching, result: Result, axes: Axes) -> None:
    count, edges, taken = (
        len(model.nodes),
        np.column_stack(model.edges[:2]),
        model.taken(assignment_of(result)),
    )
    draw_graph(
        Graph(model.nodes, np.ones(count), edges), np.isin(np.arange(count), edges[taken]), taken, axes
    )
    title(axes, f"{taken.sum():,} pairs among {count:,} nodes, of weight {number(result.objective)}")
