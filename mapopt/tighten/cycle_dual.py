"""Solve the cycle relaxation: find cycles, sweep, drop the slack ones, and cool when that gains little."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import Floats, Mask, ints, lengths, sums
from mapopt.factors.graph import rounding
from mapopt.factors.spins import Spins, Ties
from mapopt.model.storage import join
from mapopt.tighten.frustration import LEAST_VIOLATION, Hunt, Tree, find
from mapopt.tighten.parity import NO_CYCLES, Cycles, sweep

HOT = 0.4  # of the mean weight
COOLING = 0.7  # in faster steps, the multipliers lose track
PROGRESS = 0.05  # a round that gains less than this part of the blur has converged at its temperature
ROOT_BLUR, NODE_BLUR = 0.05, 0.5  # a node branches once smoothing hides only this part of its gap
REHEAT = 2.0  # after branching
LEAST_ROUNDS = 2  # the first only finds the cycles that a branch violates
SWEEPS = 6  # in a round; they then cost about as much as its search
REACHES = 100, 400, 1600  # arcs for one tree, by turns: most violated cycles are short, but not all
EFFORT = 1.5, 4  # arcs scanned in a round, for each claim and for each edge
ROOM = 8  # new claims in a round, for each edge
CLAIM_WORK, ARC_WORK, EDGE_WORK, CALL_WORK = 4, 20, 60, 150_000
SLICE = 20_000_000  # work between returns to Python


class CycleDual:
    """``bound`` holds for the cuts that agree with the pins. Its blur is about what smoothing costs it.

    A pinned edge has an infinite reduced weight: negative if it is cut. Arrays are never changed in
    place between rounds, so a copy costs nothing.
    """

    def __init__(self, spins: Spins, rng: np.random.Generator) -> None:
        self.spins, self.cycles, self.reduced = spins, NO_CYCLES, spins.weight
        self.temperature = HOT * float(np.abs(spins.weight).mean())
        self._rng, self._tree = rng, Tree.of(spins)
        self._codes = rng.integers(1 << 62, size=2 * len(spins.weight))  # their sum identifies a cycle
        self.bound, self._rounds, self._of_gap = -math.inf, 0, ROOT_BLUR
        self._measure()

    @property
    def pinned(self) -> Mask:
        return np.isinf(self.reduced)

    def _doubts(self) -> Floats:
        """The chance that each edge is not as its reduced weight suggests."""
        odds = np.exp(-np.abs(self.reduced) / self.temperature)
        return odds / (1 + odds)

    def round(self, cutoff: float) -> Iterator[float]:
        """One round, which yields its work in pieces."""
        self._rounds += 1
        self.reduced = self.reduced.copy()
        yield from self._separate()
        work = CLAIM_WORK * len(self.cycles.claim)
        together = SWEEPS if SWEEPS * work < SLICE else 1
        for _ in range(SWEEPS // together):
            sweep(self.cycles, self.reduced, self.temperature, together)
            yield together * work
        self.cycles = self.cycles.tidied(self._codes)
        before = self._softened
        self._measure()
        if self._softened - before < PROGRESS * self._blur:
            self._heat(COOLING)
        if cutoff - self._value < np.abs(self.reduced).max():
            self.pin(cutoff)
        yield 2 * work + EDGE_WORK * len(self.reduced) + CALL_WORK

    def _heat(self, factor: float) -> None:
        self.temperature *= factor
        self._soften()

    def _separate(self) -> Iterator[float]:
        """Search around the nodes in doubt, and then around others while the effort lasts."""
        spins, edges = self.spins, len(self.reduced)
        rank, doubtful = self._rng.random(spins.count), self._doubts() > LEAST_VIOLATION
        rank[np.append(spins.first[doubtful], spins.second[doubtful])] -= 1
        sources = ints(np.argsort(rank))
        effort = int(EFFORT[0] * len(self.cycles.claim) + EFFORT[1] * edges)
        reach = max(REACHES[self._rounds % len(REACHES)], effort // (1 + int((rank < 0).sum())))
        parts, piece = [self.cycles], min(effort, SLICE // ARC_WORK)
        room = min(edges, piece)
        while effort > 0 and len(sources):
            claims = np.empty(ROOM * room + spins.count, np.int32)
            found = Cycles(np.zeros(room + 1, np.int64), claims, np.empty(room))
            hunt = Hunt(self.temperature, min(reach, piece), piece)
            count, searched, scanned = find(spins.arcs, self.reduced, sources, hunt, self._tree, found)
            parts.append(
                Cycles(found.start[: count + 1], claims[: found.start[count]], found.multiplier[:count])
            )
            sources, effort = sources[searched:], effort - piece
            yield ARC_WORK * scanned
        self.cycles = join(parts, NO_CYCLES)

    def _measure(self) -> None:
        """Work out the reduced weights afresh, and the bound, less a margin for rounding."""
        (start, claim, multiplier), weight, pinned = self.cycles, self.spins.weight, self.pinned
        charged = sums(claim, multiplier.repeat(lengths(start)), 2 * len(weight))
        reduced = weight - charged[::2] + charged[1::2]
        self.reduced = np.where(pinned, self.reduced, reduced)
        magnitude = np.abs(weight).sum() + charged.sum() + abs(self.spins.constant)
        earned = multiplier.sum() - charged[1::2].sum() + reduced[self.reduced < 0].sum()
        self._value = float(self.spins.constant + earned - rounding(len(weight)) * magnitude)
        self.bound = max(self.bound, self._value)
        self._soften()

    def _soften(self) -> None:
        free = ~self.pinned
        doubts = self._doubts()[free]
        self._blur = float((np.abs(self.reduced[free]) * doubts).sum())
        self._softened = self._value + self.temperature * float(np.log1p(-doubts).sum())

    def rounded(self) -> Mask:
        """The sides that follow from a spanning tree of the surest edges."""
        return self.spins.tie(np.argsort(-np.abs(self.reduced)), self.reduced < 0).flipped

    def settled(self, cutoff: float) -> bool:
        return self._rounds >= LEAST_ROUNDS and self._blur <= self._of_gap * (cutoff - self._value)

    def pin(self, cutoff: float) -> Ties:
        """Pin the edges that cannot change within the cutoff, and those that pins decide."""
        spins, cut = self.spins, self.reduced < 0
        sure = self.pinned | (np.abs(self.reduced) > cutoff - self._value)
        ties = spins.tie(np.flatnonzero(sure), cut)
        decided, inside = spins.cut(ties.flipped), ties.cluster[spins.first] == ties.cluster[spins.second]
        if (decided != cut)[sure].any():
            self.bound = math.inf
        self.reduced = np.where(inside, np.where(decided, -np.inf, np.inf), self.reduced)
        return ties

    def children(self, cutoff: float) -> list[CycleDual]:
        """Branch on an edge in doubt, between two clusters that have much weight in doubt around them."""
        spins, ties, doubts = self.spins, self.pin(cutoff), self._doubts()
        if self.bound == math.inf or self.pinned.all():
            return []
        one, other = ties.cluster[spins.first], ties.cluster[spins.second]
        load = np.sqrt(sums(np.append(one, other), np.tile(np.abs(spins.weight) * doubts, 2), ties.size))
        edge = np.where(self.pinned, -1.0, doubts * load[one] * load[other]).argmax()
        self._heat(REHEAT)
        likely, children = math.copysign(math.inf, self.reduced[edge]), [copy.copy(self), copy.copy(self)]
        for child, reduced in zip(children, (-likely, likely), strict=True):
            child.reduced, child._rounds, child._of_gap = self.reduced.copy(), 0, NODE_BLUR
            child.reduced[edge] = reduced
        return children
