"""What both walkers keep: random bits, and the best solution met, at a constant cost for each move."""

import math
from typing import Any, NamedTuple

import numpy as np

from mapopt.arrays import Ints, Mask
from mapopt.jit import inline

Record = Any  # one element of a structured array: the scalars that a kernel changes

# The fields that every walker's record starts with.
WALK_FIELDS = [
    ("bits", "u8"),
    ("changes", "i8"),
    ("work", "i8"),
    ("cost", "f8"),  # less that of some earlier solution
    ("best", "f8"),  # on the same scale; infinite until the trail has a solution
    ("rounds", "i8"),  # left to go
    ("cursor", "i8"),  # within the round
    ("moved", "i8"),  # in this round
    ("step", "i8"),  # rounds so far
    ("rest", "f8"),  # up to this many rounds pass before a move may be undone
    ("temperature", "f8"),
    ("cooling", "f8"),  # in each round
]
DRAW_WORK = 10  # nanoseconds, roughly, for a random number and its logarithm
FROZEN = 10.0  # a move that costs this many temperatures is too unlikely to draw a number for


class Trail(NamedTuple):
    """``best`` differs from ``current`` only at the first ``changes`` positions listed in ``changed``."""

    current: Ints
    best: Ints
    changed: Ints
    listed: Mask

    @staticmethod
    def at(values: Ints) -> "Trail":
        return Trail(values.copy(), values.copy(), np.empty_like(values), np.zeros(len(values), np.bool_))

    def reset(self, now: Record, values: Ints | int) -> None:
        self.current[:], self.best[:], self.listed[:], now["changes"] = values, values, False, 0


@inline
def assign(trail: Trail, now: Record, position: int, value: int) -> None:
    trail.current[position] = value
    if not trail.listed[position]:
        trail.listed[position] = True
        trail.changed[now.changes] = position
        now.changes += 1


@inline
def keep_as_best(trail: Trail, now: Record) -> None:
    for index in range(now.changes):
        position = trail.changed[index]
        trail.best[position], trail.listed[position] = trail.current[position], False
    now.changes, now.best = 0, now.cost


@inline
def uniform(now: Record) -> float:
    """A number strictly between 0 and 1, from the high bits of Knuth's 64-bit congruential generator."""
    now.bits = now.bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (np.int64(now.bits >> np.uint64(12)) + 0.5) * 2.0**-52


@inline
def heated(now: Record, change: float, temperature: float) -> float:
    """A change of cost less thermal noise: negative with Metropolis's probability."""
    if change >= FROZEN * temperature:
        return change
    now.work += DRAW_WORK
    return change + temperature * math.log(uniform(now))
