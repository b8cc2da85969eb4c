"""A map of depots and their customers; or, without places, what each open depot serves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mapopt.arrays import Ints, Mask, Matrix
from mapopt.plot.figures import CHOSEN, MAX_BARS, bars, dot_size, legend, name_points, title
from mapopt.problems.solutions import assignment_of, pick
from mapopt.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems import FacilityLocation
    from mapopt.problems.sites import Sites

MAX_LINES = 3000  # from customers to depots; beyond that, colours alone show who serves whom
COLOURS = [f"C{number}" for number in range(10) if number != 7]  # grey is for closed depots
LEAST_COSINE = 0.1  # of a latitude, so that a map near a pole keeps some width


def draw(model: FacilityLocation, result: Result, axes: Axes) -> None:
    (opened, serving, loads), sites = model.plan(assignment_of(result)), model.sites
    if sites.depot_points is not None and sites.customer_points is not None:
        _map(sites, np.concatenate([sites.depot_points, sites.customer_points]), opened, serving, axes)
    else:
        order = np.flatnonzero(opened)[np.argsort(-loads[opened], kind="stable")]
        bars(axes, pick(sites.depots, order), loads[order], CHOSEN)
        axes.set(xlabel="customers served" if sites.demands is None else "demand served", ylabel="open depot")
    counts = f"{opened.sum():,} of {len(opened):,} depots serve {len(serving):,} customers"
    title(axes, f"{counts}, at a cost of {number(result.objective)}")


def _map(sites: Sites, points: Matrix, opened: Mask, serving: Ints, axes: Axes) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba_array
    from matplotlib.lines import Line2D

    _frame(points, sites.geographic, axes)
    depots, homes = points[: len(opened)], points[len(opened) :]
    colours = to_rgba_array(COLOURS)[(opened.cumsum() - 1) % len(COLOURS)]
    if len(homes) <= MAX_LINES:
        links = list(np.stack([homes, depots[serving]], axis=1))
        axes.add_collection(
            LineCollection(links, colors=colours[serving], linewidths=0.7, alpha=0.5, zorder=1)
        )
    demands = np.ones(len(homes)) if sites.demands is None or not sites.demands.any() else sites.demands
    areas = dot_size(len(homes)) * np.sqrt(demands / demands.mean()).clip(0.3, 4) / 2
    axes.scatter(homes[:, 0], homes[:, 1], areas, colours[serving], linewidths=0)
    (x, y), area = depots.T, dot_size(len(depots))
    axes.scatter(x[~opened], y[~opened], area, "white", marker="s", edgecolors="0.5")
    axes.scatter(x[opened], y[opened], 2 * area, colours[opened], marker="s", edgecolors="black")
    if opened.sum() <= MAX_BARS:
        name_points(axes, pick(sites.depots, np.flatnonzero(opened)), depots[opened], weight="bold")
    kinds = [("open", "s", "0.5", "black"), ("closed", "s", "white", "0.5"), ("customer", ".", "0.5", "0.5")]
    keys = [
        Line2D([], [], ls="", label=words, marker=mark, mfc=face, mec=rim) for words, mark, face, rim in kinds
    ]
    legend(axes, keys, handlelength=1, fontsize="small")


def _frame(points: Matrix, geographic: bool, axes: Axes) -> None:
    """Make a unit as long across as up. Points around the date line are moved together, in place."""
    aspect = 1.0
    if geographic:
        if np.ptp(points[:, 0] % 360) < min(np.ptp(points[:, 0]) - 1, 180):
            points[:, 0] %= 360
        aspect = 1 / max(np.cos(np.radians(points[:, 1].mean())), LEAST_COSINE)
    axes.set(xlabel="longitude" if geographic else "x", ylabel="latitude" if geographic else "y")
    axes.set_aspect(aspect, adjustable="datalim")
    axes.margins(0.08)
