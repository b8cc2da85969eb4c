"""What an exact method must offer to the search. A prover owns neither a clock nor an incumbent."""

from __future__ import annotations

from typing import Protocol

from mapopt.arrays import Ints


class Prover(Protocol):
    """A resumable exact search of one graph. Costs and bounds include the graph's constant.

    Only one that can be pickled is shared among processes; the others use threads.
    """

    def advance(self, cutoff: float, work: int) -> Ints | None:
        """Search on, for about ``work`` nanoseconds' worth of counted steps.

        Returns early with a solution that costs at most ``cutoff``, which may be infinite and never
        rises from call to call. No solution is returned twice. A subtree may be dropped only if its
        bound is above the cutoff. The cutoff includes a margin for rounding in sums of the graph's own
        costs, and nothing for larger numbers, such as a multiplier times a limit.
        """

    @property
    def bound(self) -> float:
        """No solution within the cutoff that is still to be returned costs less. Infinite when done."""

    def split(self) -> Prover | None:
        """Give up a large part of the remaining work, for another thread, if there is any to give."""
