"""What goes to standard error while a command works, when that is a terminal."""

import math
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mapopt.model import TracePoint

ERASE = "\r\x1b[K"  # back to the start of the line, and clear it
REDRAW_SECONDS = 0.1  # faster is unreadable, and a slow terminal would hold up the solve


def plain(text: str) -> str:
    """The text with its control characters spelt out, so that a name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def number(value: float | None) -> str:
    """Whole numbers in full, and others to the ten digits that a proof covers."""
    if value is None:
        return "-"
    return str(int(value)) if value == int(value) and abs(value) < 2**53 else f"{value:.10g}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.3g}%" if share < 1 else f"{share:.0%}"


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from mapopt.jit import on_compile

    @cache
    def announce() -> None:
        if sys.stderr.isatty():
            print(f"{ERASE}Compiling kernels. They are cached for later runs.", file=sys.stderr, flush=True)

    with on_compile(announce):
        yield


@contextmanager
def live_line() -> Iterator[Callable[[str, "TracePoint"], None] | None]:
    """A function that shows a titled point in place of the last, or None without a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    drawn = -math.inf

    def show(title: str, point: "TracePoint") -> None:
        nonlocal drawn
        if time.monotonic() >= drawn + REDRAW_SECONDS:
            drawn = time.monotonic()
            state = f"bound {number(point.bound)}  best {number(point.objective)}  gap {percent(point.gap)}"
            line = f"{point.seconds:.1f} s  {state}  {plain(title)}"[: shutil.get_terminal_size().columns - 1]
            print(ERASE + line, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(ERASE, end="", file=sys.stderr, flush=True)
