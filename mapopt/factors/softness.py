"""Minima and soft minima, ``-T log sum exp(-value / T)``, four values at a time."""

import math

import numpy as np

from mapopt.arrays import Floats
from mapopt.jit import inline
from mapopt.lanes import (
    WIDTH,
    Lanes,
    add,
    decays,
    least,
    logs,
    matters,
    minimum,
    multiply,
    splat,
    subtract,
    take,
    total,
)


@inline
def weigh(mass: Lanes, distance: Lanes) -> Lanes:
    """Add the weight of values so many temperatures above the least."""
    return add(mass, decays(distance)) if matters(distance) else mass


@inline
def softened(best: Lanes, mass: Lanes, temperature: float) -> Lanes:
    return subtract(best, multiply(splat(temperature), logs(mass)))


@inline
def least_of(values: Floats) -> float:
    best = splat(np.inf)
    for index in range(0, len(values), WIDTH):
        best = minimum(best, take(values, index))
    return least(best)


@inline
def mass_of(values: Floats, best: float, temperature: float) -> float:
    """The weight of all the values, relative to that of ``best``, which is their least."""
    mass, coldness = splat(0.0), splat(1 / temperature)
    for index in range(0, len(values), WIDTH):
        mass = add(mass, decays(multiply(subtract(take(values, index), splat(best)), coldness)))
    return total(mass)


@inline
def soft_least_of(values: Floats, best: float, temperature: float) -> float:
    mass = mass_of(values, best, temperature) if temperature > 0 else 0.0
    return best - temperature * math.log(mass) if mass > 1 else best
