"""Simulated annealing of several copies of a cut problem at once, one in each lane of a vector.

A node's pull is summed afresh at each visit, so a sweep has no branch and no drift.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from mapopt import lanes
from mapopt.arrays import Floats, Ints, Mask, Offsets
from mapopt.factors.spins import Spins
from mapopt.jit import inline, kernel, unsigned

REPLICAS = 2 * lanes.WIDTH  # one cache line a node
NOISE_BITS = 12  # random numbers are drawn from a table that stays in the cache
STEEP = 1e300  # times any pull is beyond 1
HOT, COLD = 0.45, 0.07  # of a typical pull; a spin glass freezes at about a half
QUENCH = 1e-9, 3  # the temperature and the number of the last sweeps
ARC_WORK, NODE_WORK, CALL_WORK = 0.6, 3.0, 20_000
SLICE = 5_000_000  # work between returns to Python


class _Lattice(NamedTuple):
    start: Offsets
    head: Ints  # where the neighbour's spins begin
    weight: Floats  # in units of a typical pull


def sweep_work(spins: Spins) -> float:
    return 2 * ARC_WORK * len(spins.weight) + NODE_WORK * spins.count


def anneal(spins: Spins, sweeps: int, rng: np.random.Generator) -> Generator[float, None, Mask]:
    """Cool from random sides, and yield the work done now and then. Returns a column for each replica."""
    start, head, edge = spins.arcs
    weight = spins.weight[edge] / np.abs(spins.weight).max()
    pulls = np.sqrt(np.add.reduceat(weight**2, start[:-1][start[1:] > start[:-1]]))
    lattice = _Lattice(start, REPLICAS * head, weight / max(np.median(pulls), QUENCH[0]))
    spin = 1.0 - 2.0 * rng.integers(0, 2, REPLICAS * spins.count)
    noise = rng.standard_exponential((1 << NOISE_BITS) + REPLICAS)
    temperatures = np.append(np.linspace(HOT, COLD, sweeps), np.full(QUENCH[1], QUENCH[0]))
    stride = 1 + int(SLICE / sweep_work(spins))
    for first in range(0, len(temperatures), stride):
        batch = temperatures[first : first + stride]
        _sweep(lattice, spin, batch, noise, int(rng.integers(1 << 63)))
        yield len(batch) * sweep_work(spins) + CALL_WORK
    return spin.reshape(-1, REPLICAS) < 0


@kernel
def _sweep(lattice: _Lattice, spin: Floats, temperatures: Floats, noise: Floats, seed: int) -> None:
    """One Metropolis sweep at each temperature. A node's spins, 1 or -1, lie side by side."""
    bits = unsigned(seed)
    for temperature in temperatures:
        for node in range(len(lattice.start) - 1):
            low = high = lanes.splat(0.0)
            for arc in range(lattice.start[node], lattice.start[node + 1]):
                weight, head = lanes.splat(lattice.weight[unsigned(arc)]), lattice.head[unsigned(arc)]
                low = lanes.add(low, lanes.multiply(weight, lanes.load(spin, head)))
                high = lanes.add(high, lanes.multiply(weight, lanes.load(spin, head + lanes.WIDTH)))
            bits = bits * unsigned(6364136223846793005) + unsigned(1)  # Knuth's multiplier
            draw = np.int64(bits >> unsigned(64 - NOISE_BITS))
            _turn(spin, REPLICAS * node, low, temperature, lanes.load(noise, draw))
            _turn(
                spin, REPLICAS * node + lanes.WIDTH, high, temperature, lanes.load(noise, draw + lanes.WIDTH)
            )


@inline
def _turn(spin: Floats, place: int, pull: lanes.Lanes, temperature: float, noise: lanes.Lanes) -> None:
    """A flip costs ``spin * pull``, and is made if that is less than the temperature times the noise."""
    kick = lanes.multiply(lanes.multiply(lanes.splat(temperature), noise), lanes.load(spin, place))
    one, steep = lanes.splat(1.0), lanes.multiply(lanes.subtract(pull, kick), lanes.splat(STEEP))
    opposite = lanes.subtract(lanes.splat(0.0), lanes.minimum(steep, one))
    lanes.store(spin, place, lanes.subtract(lanes.splat(0.0), lanes.minimum(opposite, one)))
