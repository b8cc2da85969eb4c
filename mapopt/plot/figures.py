"""What all pictures share: making a figure, showing the user's words as they are, and saving."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

Target = str | PathLike[str] | None

PANEL = 7.0, 4.8  # inches
DOTS_PER_INCH = 150
HANDLE_LENGTH = 4  # in a legend: long enough to show dashes beside the marker
CHOSEN, LEFT_OUT = "C0", "0.72"  # the colours of what a solution takes, and of the rest


def new_axes(path: Target, count: int = 1) -> list[Axes]:
    """Panels side by side. A figure that goes to a file never touches pyplot."""
    from matplotlib.figure import Figure

    options: dict[str, Any] = {"figsize": (count * PANEL[0], PANEL[1]), "layout": "constrained"}
    if path is None:
        from matplotlib import pyplot

        figure = pyplot.figure(**options)
    else:
        figure = Figure(**options)
    return list(figure.subplots(1, count, squeeze=False)[0])


def legend(ax: Axes, artists: Sequence[Artist], **options: Any) -> None:
    """Labels are set afterwards, since a legend hides those that begin with "_" and reads "$" as maths."""
    box = ax.legend(artists, ["line"] * len(artists), **{"handlelength": HANDLE_LENGTH, **options})
    for text, artist in zip(box.get_texts(), artists, strict=True):
        text.set(text=artist.get_label(), parse_math=False)


def save(ax: Axes, path: Target) -> None:
    if path is not None:
        ax.figure.figure.savefig(path, dpi=DOTS_PER_INCH)
