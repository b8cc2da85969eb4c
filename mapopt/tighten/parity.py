"""The cycle relaxation of a cut problem (Barahona and Mahjoub 1986), with one multiplier for each cycle.

A cut crosses every cycle an even number of times. So if an odd number of a cycle's edges are said to
be cut and the others not, at least one of these claims fails. With ``d`` the chance of each failure,

    sum of d >= 1,

and the dual is the sum over edges of ``min(0, reduced weight)``, plus what the multipliers earn.
At a temperature an edge is cut with the logistic chance of its reduced weight, and a cycle's update
moves its sum to 1. That costs its length, and stores nothing on its edges.
"""

import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, Offsets, floats, ints, lengths, offsets, starts, sums
from mapopt.factors.nodes import chance
from mapopt.jit import helper, inline, kernel, unsigned

CERTAIN = 1e-9  # smaller chances do not move a multiplier
STRIDE = 0.9  # a half never overshoots, and 1 may swing for ever


class Cycles(NamedTuple):
    """Lists of claims: ``2e + 1`` says that edge ``e`` is cut, and ``2e`` that it is not."""

    start: Offsets
    claim: Ints
    multiplier: Floats

    def select(self, kept: Mask) -> "Cycles":
        count = lengths(self.start)
        return Cycles(starts(count[kept]), self.claim[kept.repeat(count)], self.multiplier[kept])

    def tidied(self, codes: Offsets) -> "Cycles":
        """Without slack lists and repeats, which have the same sum of their claims' random codes.

        Any multipliers give a valid bound, so a clash does no harm.
        """
        _, first, repeated = np.unique(np.add.reduceat(codes[self.claim], self.start[:-1]), True, True)
        multiplier = sums(first[repeated], self.multiplier, len(repeated))
        return self._replace(multiplier=multiplier).select(multiplier > 0)


NO_CYCLES = Cycles(offsets([0]), ints(), floats())


@inline
def sign(claim: int) -> float:
    return 1.0 - 2.0 * (claim & 1)


@inline
def failure(reduced: Floats, claim: int, coldness: float) -> float:
    """The chance that a claim is false."""
    return chance(sign(claim) * reduced[unsigned(claim >> 1)] * coldness)


@helper
def imbalance(claims: Ints, reduced: Floats, coldness: float) -> tuple[float, float]:
    """The chance that the weakest claim holds, and the others' chances of failure, which must match it."""
    total = weakest = 0.0
    for claim in claims:
        failing = failure(reduced, claim, coldness)
        total, weakest = total + failing, failing if failing > weakest else weakest
    return 1 - weakest + CERTAIN, total - weakest + CERTAIN


@inline
def charge(claims: Ints, reduced: Floats, step: float) -> None:
    for claim in claims:
        reduced[unsigned(claim >> 1)] -= sign(claim) * step


@kernel
def sweep(cycles: Cycles, reduced: Floats, temperature: float, sweeps: int) -> None:
    """Update each multiplier in turn. The logarithm of the imbalance has a slope of at most 2."""
    for _ in range(sweeps):
        for cycle, multiplier in enumerate(cycles.multiplier):
            claims = cycles.claim[cycles.start[cycle] : cycles.start[cycle + 1]]
            holding, failing = imbalance(claims, reduced, 1 / temperature)
            if multiplier > 0 or holding > failing:
                step = max(STRIDE * temperature * math.log(holding / failing), -multiplier)
                cycles.multiplier[cycle] += step
                charge(claims, reduced, step)
