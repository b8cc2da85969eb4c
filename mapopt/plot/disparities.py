"""A disparity map, nearer things brighter."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems.disparities import Stereo


def draw(model: Stereo, result: Result, axes: Axes) -> None:
    from matplotlib.ticker import MaxNLocator

    shown = axes.imshow(model.disparity(result), vmin=0, vmax=model.max_disparity, interpolation="nearest")
    axes.figure.colorbar(
        shown, ax=axes, label="disparity, pixels", ticks=MaxNLocator(integer=True), shrink=0.8
    )
    axes.set_axis_off()
