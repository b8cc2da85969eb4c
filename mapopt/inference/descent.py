"""The double loop that minimises a free energy directly (Heskes, Albers and Kappen 2003).

It replaces the concave part of the free energy by its tangent at an anchor. Sweeps are then coordinate
ascent on the dual of a convex upper bound that touches at the anchor, and moving the anchor to the minimum
of that bound lowers the free energy. The last stretch is slow, so there it is extrapolated (Anderson 1965).
"""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import Floats
from mapopt.inference.iteration import distance
from mapopt.inference.messages import Messages, Rule
from mapopt.run import Run

ROUND = 4  # sweeps, to and fro, between looks at the anchor
SETTLED = 0.5  # the inner loop ends at a sweep that moves this part of the way from the anchor, or less
NEAR = 0.1  # from this change down, rounds are close enough to linear to extrapolate
SETBACK = 10  # an extrapolation that makes the change this many times its least is taken back
DEPTH, HISTORY = 8, 1 << 23  # rounds to extrapolate from, and their numbers in all
RIDGE = 1e-10  # keeps the least squares well posed


def descending(messages: Messages, run: Run) -> Iterator[float]:
    """Sweep for ever. Yields about the change that a plain sweep would make, as of the last round."""
    stiffest, change, extrapolation = 1 + messages.pull.max(), math.inf, _Extrapolation(messages)
    messages.anchor[:] = messages.state.belief
    while True:
        for _ in range(ROUND):
            yield change
            earlier = messages.state.belief.copy()
            messages.sweep(Rule(anchored=True), run.stopped)
        last, away = (distance(old, messages.state.belief) for old in (earlier, messages.anchor))
        change = stiffest * max(last, away)
        extrapolation.step(change)
        if last <= SETTLED * away or change <= NEAR:
            messages.anchor[:] = messages.state.belief


class _Extrapolation:
    """Steps to the mixture of the last rounds' results whose mixed moves are least."""

    def __init__(self, messages: Messages) -> None:
        self._state = messages.state
        self._depth = min(DEPTH, HISTORY // sum(map(len, self._state)))
        self._rounds: deque[tuple[Floats, Floats]] = deque(maxlen=self._depth)
        self._start: Floats | None = None
        self._least, self._leapt = math.inf, False

    def step(self, change: float) -> None:
        """Take note of a round, and choose where the next one starts."""
        if self._depth < 2 or change > min(NEAR, SETBACK * self._least):
            if self._leapt:
                self._write(self._rounds[-1][0])
            self._rounds.clear()
            self._start, self._least, self._leapt = None, math.inf, False
            return
        belief, message = self._state
        result = np.concatenate([np.where(belief < np.inf, belief, 0.0), message])
        if self._start is not None:
            self._rounds.append((result, result - self._start))
        self._start, self._least, self._leapt = result, min(self._least, change), False
        if len(self._rounds) > 1 and (leap := self._leap()) is not None:
            self._start, self._leapt = result + leap, True
            self._write(self._start)

    def _leap(self) -> Floats | None:
        results, moves = np.diff(self._rounds, axis=0).swapaxes(0, 1)
        move, gram = self._rounds[-1][1], moves @ moves.T
        if not gram.trace() > 0:
            return None
        leap = -np.linalg.solve(gram + RIDGE * gram.trace() * np.eye(len(gram)), moves @ move) @ results
        return leap if (leap + move) @ move > 0 else None  # against the descent lies a saddle point

    def _write(self, vector: Floats) -> None:
        belief, message = self._state
        np.copyto(belief, vector[: len(belief)], where=belief < np.inf)
        message[:] = vector[len(belief) :]
