"""A graph with its chosen nodes.

Each component is laid out by scaling its distances from a few pivots (Brandes and Pich 2006), and then,
if it is small, by Kamada and Kawai's springs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from mapopt.arrays import Ints, Mask, Matrix, Offsets, group, lengths
from mapopt.plot.figures import CHOSEN, LEFT_OUT, dot_size, legend, name_points, title
from mapopt.problems.solutions import assignment_of
from mapopt.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems.graphs import Graph, NodeChoice

MAX_NAMED = 50  # nodes; more names would cover each other
MAX_SPRUNG = 200  # nodes; springs take about a second at this size
MAX_EDGES = 20_000  # more make a grey patch and a huge file, so a sample stands for them
PIVOTS = 30  # enough for two dimensions
GAP = 0.5  # between components, where one of n nodes has the side sqrt(n)
ROUND = 4  # a component up to this size is drawn as a circle


def draw(model: NodeChoice, result: Result, axes: Axes) -> None:
    chosen = assignment_of(result)[: len(model.x)] == 1
    draw_graph(model.graph, chosen, chosen[model.graph.edges].all(axis=1) & (model.sense == "max"), axes)
    title(axes, f"{chosen.sum():,} of {len(chosen):,} nodes, of weight {number(result.objective)}")


def draw_graph(graph: Graph, chosen: Mask, marked: Mask, axes: Axes) -> None:
    """Draw the ``chosen`` nodes and the ``marked`` edges in colour, and the others in grey."""
    from matplotlib.collections import LineCollection

    points = layout(len(graph.nodes), graph.edges)
    for edges, colour in (graph.edges[~marked], LEFT_OUT), (graph.edges[marked], CHOSEN):
        if len(edges) > MAX_EDGES:
            edges = np.random.default_rng(0).choice(edges, MAX_EDGES, replace=False)
        width = float(np.clip(15 / np.sqrt(len(edges) + 1), 0.15, 1.0))
        axes.add_collection(LineCollection(list(points[edges]), colors=colour, linewidths=width, zorder=1))
    area = 1.5 * dot_size(len(points))
    x, y = points.T
    left = axes.scatter(x[~chosen], y[~chosen], 0.7 * area, "0.6", linewidths=0, label="left out")
    taken = axes.scatter(x[chosen], y[chosen], area, CHOSEN, linewidths=0, label="chosen")
    if len(points) <= MAX_NAMED:
        name_points(axes, graph.nodes, points, size="x-small")
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 2, "frameon": False}
    legend(axes, [taken, left], handlelength=1, markerscale=np.sqrt(60 / area), **place)
    axes.margins(0.08)
    axes.set_axis_off()


def layout(count: int, edges: Ints) -> Matrix:
    """A point for each node. Components lie in rows from the largest down, with areas as their sizes."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    joined = csr_array((np.ones(len(edges)), tuple(edges.T)), (count, count))
    parts, part = connected_components(joined, directed=False)
    start, order = group(part, parts)
    points, sides = np.zeros((count, 2)), np.sqrt(lengths(start))
    row_length, x, y, height = 1.2 * np.sqrt(count), 0.0, 0.0, 0.0
    for at in np.argsort(-sides, kind="stable").tolist():
        nodes, side = order[start[at] : start[at + 1]], sides[at]
        if x + side > row_length:
            x, y, height = 0.0, y - height, 0.0
        shape = _component(joined, nodes) * (side - GAP)
        points[nodes] = shape * (1, -1) + (x, y)
        x, height = x + side, max(height, shape[:, 1].max() + GAP)
    return points


def _component(joined: Any, nodes: Offsets) -> Matrix:
    """Points from 0 to 1."""
    import networkx as nx
    from scipy.sparse.csgraph import shortest_path

    angles = np.linspace(0, 2 * np.pi, len(nodes), endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    if len(nodes) <= ROUND:
        return (1 + circle) / 2
    inner = joined[nodes][:, nodes]
    pivots = np.random.default_rng(0).permutation(len(nodes))[:PIVOTS]
    squares = shortest_path(inner, directed=False, unweighted=True, indices=pivots).T ** 2
    squares -= squares.mean(axis=0)
    points = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)[0][:, :2]
    points = nx.rescale_layout(points) + circle / 50  # which parts the nodes that have the same neighbours
    if len(nodes) <= MAX_SPRUNG:
        graph = nx.Graph(nx.from_scipy_sparse_array(inner))
        points = np.array(
            list(nx.kamada_kawai_layout(graph, pos=dict(enumerate(points)), weight=None).values())
        )
    return (points - points.min(axis=0)) / np.ptp(points, axis=0).max()
