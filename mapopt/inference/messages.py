"""What belief propagation keeps, and the one update behind ``bp``, ``max-product``, ``trw`` and ``bethe``.

All numbers are costs. Factor ``a`` has a weight ``w``, which is 1 except in ``trw``, and sends each of its
variables a soft minimum at the temperature ``w T``, over the labels of the others:

    message[a, i] = softmin (table[a] + sum over j != i of (w belief[j] - message[a, j]))
    belief[i] = (cost[i] + sum over a of message[a, i] + pull[i] anchor[i]) / (1 + pull[i])

The pull is 0 except in the double loop, which moves the anchor.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Offsets, lengths, sums
from mapopt.factors.graph import rounding
from mapopt.inference.field import Field
from mapopt.inference.iteration import calls

SERIES_ERROR = 5e-8  # of one factor at temperature 1, from the fast exponential


class Rule(NamedTuple):
    temperature: float = 1.0
    damping: float = 0.0  # the share of the old message in the new one
    parallel: bool = False
    anchored: bool = False
    deciding: bool = False  # fix each variable to its best label as soon as it is updated


class State(NamedTuple):
    belief: Floats
    message: Floats


class Weights(NamedTuple):
    """``weight`` is by factor. ``rooted``, by end, is the part of it with that end as the factor's parent."""

    weight: Floats
    rooted: Floats

    @staticmethod
    def ones(field: Field) -> "Weights":
        start, scope = field.scopes
        rooted = np.zeros(len(scope))
        rooted[start[:-1]] = 1.0
        return Weights(np.ones(len(start) - 1), rooted)

    def pull(self, field: Field) -> Floats:
        """By how much each variable's own entropy counts negatively, which the double loop linearises."""
        start, scope = field.scopes
        counted = sums(scope, self.weight.repeat(lengths(start)), field.graph.variable_count)
        return np.maximum(counted - 1, 0.0)


class Value(NamedTuple):
    """What the messages say. The free energies are without the graph's constant."""

    belief: Floats  # by label, as -log of probabilities; at temperature 0, with a least of 0
    estimate: float
    bound: float  # from below, if the weights are those of a mixture of trees


class Messages(ABC):
    """Sweeps go to and fro, first backwards, so in breadth-first order two of them solve a tree."""

    state: State
    anchor: Floats

    def __init__(self, field: Field, weights: Weights) -> None:
        self.field, self.pull = field, weights.pull(field)
        self._magnitude = field.graph.magnitude()[0]
        self._slices: list[list[Ints]] = []
        self._spare: State | None = None

    def _divide(self, order: Ints, work: Offsets) -> None:
        self._forwards = calls(order, work)
        self._slices = [[call[::-1].copy() for call in self._forwards[::-1]], self._forwards]

    def sweep(self, rule: Rule, stopped: Callable[[], bool] = lambda: False) -> None:
        """Update every variable, unless stopped on the way. Any state is a valid one."""
        source = target = self.state
        if rule.parallel:
            target = self._spare = self._spare or State(source.belief.copy(), source.message.copy())
        for number, call in enumerate(self._slices[0]):
            if number and stopped():
                return
            self._update(rule, source, target, call)
        self._slices.reverse()
        if rule.parallel:
            self.state, self._spare = target, source

    def value(self, temperature: float) -> Value:
        """Let ``b`` be the beliefs that the messages add up to, and ``d`` what an update would add to a
        message. The free energy is the sum of each variable's soft minimum and, for each end, its share
        of the factor's weight times ``softmin (b + d)``. With ``min d`` instead it is a bound.
        """
        value, (start, scope) = self._value(temperature), self.field.scopes
        moved = float(np.abs(self.state.message).sum())
        magnitude = self._magnitude + moved + temperature * len(self.field.nodes.cost)
        margin = rounding(len(scope)) * magnitude + SERIES_ERROR * temperature * len(start)
        return value._replace(bound=value.bound - margin)

    @abstractmethod
    def _update(self, rule: Rule, source: State, target: State, call: Ints) -> None: ...

    @abstractmethod
    def _value(self, temperature: float) -> Value: ...
