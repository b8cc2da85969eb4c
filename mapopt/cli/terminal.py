"""What goes to standard error while a command works, when that is a terminal."""

import math
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from mapopt.text import number, percent, plain

if TYPE_CHECKING:
    from mapopt.model import TracePoint

ERASE = "\r\x1b[K"  # back to the start of the line, and clear it
REDRAW_SECONDS = 0.1  # faster is unreadable, and a slow terminal would hold up the solve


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
