"""What local search asks of a walker, and the pieces of a schedule that walkers share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from mapopt.arrays import Floats, Ints
from mapopt.primal.elite import Elite
from mapopt.primal.trail import Record

SLICE = 10_000_000  # work between returns to Python
CALL_WORK = 25_000  # a kernel call, and the Python around it

# A schedule is a generator that pauses whenever the walker's allowance of work is used up.
Schedule = Iterator[None]


class Walker(ABC):
    """A solution that moves. It remembers the best feasible one met since it was last placed."""

    def __init__(self, rng: np.random.Generator, fields: np.dtype) -> None:
        self.rng, self.scalars = rng, np.zeros(1, fields)
        self.now: Record = self.scalars[0]
        self.now["bits"], self.now["best"] = rng.integers(1 << 63), math.inf
        self.until = 0  # the work at which schedules pause
        self.belief: Floats | None = None
        self.multipliers: Floats | None = None

    @abstractmethod
    def twin(self) -> "Walker":
        """Another walker on the same graph, which shares what neither changes."""

    @abstractmethod
    def best(self) -> Ints | None: ...

    @abstractmethod
    def polish(self, labels: Ints) -> Schedule:
        """Repair the labels, and descend to a local optimum."""

    @abstractmethod
    def explore(self, elite: Elite) -> Schedule:
        """One episode of search, with a start and settings of its own."""

    @abstractmethod
    def _call(self, until: int) -> None:
        """Run the kernel."""

    @property
    def work(self) -> int:
        return int(self.now["work"])

    def charge(self, work: float) -> None:
        self.now["work"] += int(work)

    def _run(self, **settings: float) -> Schedule:
        """Run the kernel with these scalars until its rounds are done."""
        for name, value in settings.items():
            self.now[name] = value
        while True:
            self._call(min(self.until, self.work + SLICE))
            self.charge(CALL_WORK)
            if self.now["rounds"] == 0:
                return
            if self.work >= self.until:
                yield

    def _between(self, low: float, high: float) -> float:
        """A random setting, with every ratio equally likely."""
        return low * (high / low) ** self.rng.random()
