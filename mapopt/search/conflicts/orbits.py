"""Orbital branching (Ostrowski, Linderoth, Rossi and Smriglio 2011) for the search on bitsets.

A level's group fixes the nodes taken so far, and maps its candidates to themselves. Once one node has been
tried, its whole orbit can be dropped, since a set with any of those is the image of a set with that one.
Any subgroup will do, so a group is kept as a few random elements, with no promise that they generate it all.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Ints, Mask
from mapopt.bits import Words, contains
from mapopt.factors.nodes import NONE
from mapopt.jit import helper, inline

GENERATORS = 8  # with fewer, parts of a group get lost on the way down
LEVELS = 16  # each at least halves a group, or leaves it as it is
FACTORS = 8  # in a random element


class Groups(NamedTuple):
    """``images[level, generator, node]``. ``step`` is NONE off the last orbit traced."""

    images: Ints
    step: Ints  # a generator that moves each node nearer to the root of its orbit

    @staticmethod
    def of(size: int) -> "Groups":
        return Groups(np.empty((LEVELS, GENERATORS, size), np.int32), np.empty(size, np.int32))

    def generate(self, permutations: list[Ints], rng: np.random.Generator) -> None:
        """Make the first level's group that of these permutations."""
        for index, image in enumerate(self.images[0]):
            image[:] = permutations[index % len(permutations)]
            for factor in rng.integers(len(permutations), size=FACTORS * (index >= len(permutations))):
                image[:] = permutations[factor][image]

    def closure(self, level: int, nodes: Mask) -> Mask:
        """The orbits of these nodes."""
        while ((larger := nodes | nodes[self.images[level]].any(axis=0)) != nodes).any():
            nodes = larger
        return nodes


@helper
def stabilise(groups: Groups, level: int, root: int, candidates: Words) -> bool:
    """Trace the root's orbit, and give the next level elements that fix the root.

    Returns whether they move any of these candidates.
    """
    images, moving = groups.images[level], False
    _trace(groups, level, root)
    for index in range(GENERATORS if level + 1 < LEVELS else 0):
        image, mate = groups.images[level + 1, index], images[(index + 1 + level % 3) % GENERATORS]
        for node in range(len(image)):
            image[node] = images[index - 5, mate[images[index, node]]]
        while image[root] != root:
            nearer = images[groups.step[image[root]]]
            for node in range(len(image)):
                image[node] = nearer[image[node]]
        for node in range(0 if moving else len(image)):
            moving |= image[node] != node and contains(candidates, node)
    return moving


@inline
def _trace(groups: Groups, level: int, root: int) -> None:
    step, growing = groups.step, True
    for node in range(len(step)):
        step[node] = 0 if node == root else NONE
    while growing:
        growing = False
        for index in range(GENERATORS):
            for node, image in enumerate(groups.images[level, index]):
                if step[image] != NONE and step[node] == NONE:
                    step[node], growing = index, True
