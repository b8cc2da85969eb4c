"""A knapsack's items: a bar for each if they are few, and otherwise their values against their weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mapopt.arrays import Ints
from mapopt.plot.figures import CHOSEN, LEFT_OUT, MAX_BARS, bars, dot_size, label, legend, title
from mapopt.problems.solutions import assignment_of, pick
from mapopt.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.model import Result
    from mapopt.problems import Knapsack

MAX_RESOURCES = 4  # in the title


def draw(model: Knapsack, result: Result, axes: Axes) -> None:
    from matplotlib.patches import Patch

    count = assignment_of(result)[: len(model.x)]
    (_as_bars if len(count) <= MAX_BARS else _as_points)(model, count, axes)
    keys = [Patch(color=CHOSEN, label="taken"), Patch(color=LEFT_OUT, label="left out")]
    legend(axes, keys, handlelength=1, loc="lower right")
    uses = zip(model.resource_names()[:MAX_RESOURCES], model.weights @ count, model.limits()[1], strict=False)
    used = ", ".join(f"{label(name)}: {number(use)} of {number(limit)}" for name, use, limit in uses)
    more = ", ..." * (len(model.capacity) > MAX_RESOURCES)
    taken = f"{np.count_nonzero(count):,} of {len(count):,} items"
    title(axes, f"{taken}, worth {number(result.objective)}; {used}{more}")


def _as_bars(model: Knapsack, count: Ints, axes: Axes) -> None:
    values = model.values * count.clip(min=1)
    order = np.lexsort([-values, count == 0])
    names = [
        f"{times} x {name}" if times > 1 else name
        for name, times in zip(pick(model.x.names, order), count[order], strict=True)
    ]
    bars(axes, names, values[order], np.where(count[order] > 0, CHOSEN, LEFT_OUT))
    axes.set_xlabel("value, without that of pairs" if len(model.pairs.value) else "value")


def _as_points(model: Knapsack, count: Ints, axes: Axes) -> None:
    if len(model.capacity) == 1:
        weights, words = model.weights[0], label(model.resource_names()[0])
    else:
        shares = model.weights / np.where(model.capacity == 0, 1.0, np.abs(model.capacity))[:, np.newaxis]
        weights, words = 100 * shares.sum(axis=0) / max(len(shares), 1), "mean share of the capacities, %"
    for shown, colour in (count == 0, LEFT_OUT), (count > 0, CHOSEN):
        axes.scatter(weights[shown], model.values[shown], dot_size(len(count)), colour, linewidths=0)
    axes.set_xlabel(words, parse_math=False)
    axes.set_ylabel("value")
