"""Pictures of a comparison of methods, from the records that ``mapopt compare --json`` prints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from mapopt.arrays import Mask, Matrix
from mapopt.errors import InputError
from mapopt.plot.figures import Target, label, legend, new_axes, save, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Records = Sequence[Mapping[str, Any]]

LEAST_SECONDS = 1e-4  # shorter times are noise, and a logarithmic axis has no zero
ROW_INCHES = 0.22  # for each bar
STYLES = "-", "--", "-.", ":"  # so that lines that coincide all show


def plot_times(records: Records, path: Target = None, ax: Axes | None = None) -> Axes:
    """A bar for each file and method. It is hollow where the run ended without a proof.

    ``path`` and ``ax`` are as for ``plot_bounds``.
    """
    from matplotlib.patches import Patch

    files, methods, seconds, proved = _grid(records)
    if ax is None:
        ax = new_axes(path)[0]
        ax.figure.figure.set_figheight(np.clip(1.6 + ROW_INCHES * (seconds.size + len(files)), 2.5, 40))
    height, keys = 0.8 / len(methods), []
    for at, method in enumerate(methods):
        ran, colour = ~np.isnan(seconds[:, at]), f"C{at}"
        faces = np.where(proved[ran, at], colour, "none")
        rows = np.flatnonzero(ran) - 0.4 + (at + 0.5) * height
        drawn = ax.barh(rows, seconds[ran, at], 0.85 * height, color=faces, edgecolor=colour)
        ax.bar_label(drawn, fmt="{:.3g} s", padding=3, size="x-small")
        keys.append(Patch(color=colour, label=method))
    if (~proved & ~np.isnan(seconds)).any():
        keys.append(Patch(facecolor="none", edgecolor="black", label="no proof"))
    short = [PurePath(file).name for file in files]
    names = short if len(set(short)) == len(short) else [file[-27:] for file in files]
    ax.set_yticks(range(len(files)), list(map(label, names)), parse_math=False)
    ax.set(xscale="log", xlabel="seconds to a proof", ylim=(len(files) - 0.5, -0.5))
    ax.set_xlim(np.nanmin(seconds) / 3, np.nanmax(seconds) * 3)
    legend(ax, keys, handlelength=1, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False)
    save(ax, path)
    return ax


def plot_profile(records: Records, path: Target = None, ax: Axes | None = None) -> Axes:
    """The performance profile of Dolan and Moré (2002).

    It shows the share of all files that each method proves within a factor of the quickest proof.
    """
    from matplotlib.ticker import NullFormatter, PercentFormatter

    files, methods, seconds, proved = _grid(records)
    ax = new_axes(path)[0] if ax is None else ax
    quickest = np.where(proved, seconds, np.inf).min(axis=1)
    ratios = [np.sort(seconds[done, at] / quickest[done]) for at, done in enumerate(proved.T)]
    end, lines = 2 * np.concatenate(ratios).max(initial=2.0), []
    for at, (method, ratio) in enumerate(zip(methods, ratios, strict=True)):
        share = np.append(np.arange(len(ratio) + 1), len(ratio)) / len(files)
        first = np.count_nonzero(ratio == 1)
        style, words = STYLES[at % len(STYLES)], f"{method}: {len(ratio)} proved"
        lines += ax.step([1, *ratio, end][first:], share[first:], style, where="post", label=words)
    ax.set(xscale="log", xlim=(1, end), ylim=(-0.02, 1.02))
    ax.set(xlabel="time, as a multiple of the quickest proof", ylabel="files proved")
    ax.xaxis.set_major_formatter("{x:,g}")
    if end > 10:
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_minor_formatter("{x:g}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    title(ax, f"Performance profile over {len(files)} file{'s' * (len(files) > 1)}")
    legend(ax, lines, loc="best")
    save(ax, path)
    return ax


def _grid(records: Records) -> tuple[list[str], list[str], Matrix, Mask]:
    """The files, the methods, and for each pair the time, or NaN, and whether it ended in a proof."""
    if not records:
        raise InputError("there is no run to draw")
    files, methods = (
        list(dict.fromkeys(str(each.get(key, "")) for each in records)) for key in ("file", "method")
    )
    seconds = np.full((len(files), len(methods)), np.nan)
    proved = np.zeros(seconds.shape, np.bool_)
    for record in records:
        cell = files.index(str(record.get("file", ""))), methods.index(record["method"])
        seconds[cell], proved[cell] = max(record["seconds"], LEAST_SECONDS), record["stop_reason"] == "proved"
    return files, methods, seconds, proved
