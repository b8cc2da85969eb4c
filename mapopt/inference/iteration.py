"""What the iterative methods share: their options, and when to stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets
from mapopt.errors import InputError, require
from mapopt.inference.methods import SCHEDULES
from mapopt.jit import kernel
from mapopt.run import Run

SLICE = 20_000_000  # work between looks at the clock
CALM = 2  # sweeps in a row; in one, changes in the messages to a variable may cancel


@dataclass(frozen=True)
class Options:
    schedule: str
    damping: float
    tolerance: float
    max_sweeps: int

    def __post_init__(self) -> None:
        if self.schedule not in SCHEDULES:
            raise InputError(f"schedule must be {' or '.join(map(repr, SCHEDULES))}, not {self.schedule!r}")
        if require("damping", self.damping, float, 0) >= 1:
            raise InputError(f"damping must be less than 1, not {self.damping!r}")
        require("tolerance", self.tolerance, float, 0)
        require("max_sweeps", self.max_sweeps, int, 0)


def converge(changes: Iterator[float], run: Run, tolerance: float, max_sweeps: int) -> bool:
    """Draw the change of one sweep after another. Returns whether they died down in time."""
    calm = 0
    try:
        for change in islice(changes, 0 if run.stopped() else max_sweeps):
            run.sweeps += 1
            if run.stopped():  # the sweep may have been cut short
                break
            if (calm := calm + 1 if change <= tolerance else 0) == CALM:
                return True
    except KeyboardInterrupt:
        run.stop("interrupted")
    return False


def calls(order: Ints, work: Offsets) -> list[Ints]:
    """Cut a sweep into short calls of its kernel. ``work`` is by place in the order."""
    return np.split(order, np.flatnonzero(np.diff(work.cumsum() // SLICE)) + 1)


@kernel
def distance(old: Floats, new: Floats) -> float:
    """How far apart two sets of beliefs are: at least about the largest change in a probability.

    A change counts for less where a label is unlikely, but not exponentially so, since changes may add up.
    """
    most = 0.0
    for index in range(len(old)):
        before, after = old[index], new[index]
        change = abs(before - after)
        if change > most:
            remote = 1 + (min(abs(before), abs(after)) / 4 if before * after > 0 else 0.0)
            most = max(most, change / (remote * remote) ** 2)
    return most
