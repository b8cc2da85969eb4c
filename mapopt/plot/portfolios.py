"""A portfolio's holdings, and an efficient frontier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mapopt.errors import InputError
from mapopt.plot.figures import CHOSEN, LEFT_OUT, Target, bars, dot_size, legend, new_axes, save, title
from mapopt.problems.solutions import assignment_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems import Portfolio


def draw(model: Portfolio, result: Result, axes: Axes) -> None:
    solution = model.decode(assignment_of(result))
    names, weights = zip(*sorted(solution["weights"].items(), key=lambda held: -held[1]), strict=True)
    bars(axes, names, 100 * np.array(weights), CHOSEN)
    axes.set_xlabel("share of the budget, %")
    title(
        axes, f"{len(names)} assets: return {solution['return']:.4g}, deviation {solution['deviation']:.4g}"
    )


def plot_frontier(
    points: Sequence[tuple[float | None, Result]], path: Target = None, ax: Axes | None = None
) -> Axes:
    """Draw each portfolio, the bounds of those that are not proved, and the assets on their own."""
    solved = [(target, result, result.solution) for target, result in points if result.solution]
    if not solved:
        raise InputError("there is no portfolio to draw")
    ax = new_axes(path)[0] if ax is None else ax
    risk, gain = np.array([[solution["deviation"], solution["return"]] for _, _, solution in solved]).T
    shown = [*ax.plot(risk, gain, "o-", color=CHOSEN, markersize=4, label="portfolios")]
    bounds = [
        (np.sqrt(max(result.bound, 0.0)), solution["return"] if target is None else target)
        for target, result, solution in solved
        if result.status != "optimal" and result.bound is not None
    ]
    if bounds:
        shown += ax.plot(
            *np.transpose(bounds), "|", color="C1", markersize=9, label="bound, where not proved"
        )
    if market := getattr(solved[0][1].model, "market", None):
        size = dot_size(3 * len(market.means))
        alone = ax.scatter(
            np.sqrt(market.covariance.diagonal()), market.means, size, LEFT_OUT, label="assets"
        )
        legend(ax, [*shown, alone], handlelength=2)
    ax.set(xlabel="standard deviation", ylabel="mean return")
    ax.grid(alpha=0.3)
    title(ax, "Efficient frontier")
    save(ax, path)
    return ax
