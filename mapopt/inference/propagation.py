"""Belief propagation (Pearl 1988), and the methods that share its messages.

Fixed points of the messages are the stationary points of the Bethe free energy (Yedidia, Freeman and Weiss
2005), or with tree weights the minimum of a convex bound (Wainwright, Jaakkola and Willsky 2005).
"""

import math
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from mapopt.inference.binaries import Binaries
from mapopt.inference.descent import descending
from mapopt.inference.field import IMPOSSIBLE, Estimate, Field, normalised
from mapopt.inference.iteration import Options, converge, distance
from mapopt.inference.messages import Messages, Rule, Weights
from mapopt.inference.tables import Tables
from mapopt.inference.trees import tree_weights
from mapopt.run import Run

TRIAL = 200  # plain sweeps, before the slower double loop takes over
FIRST_CHECK = 8  # sweeps; the bound is evaluated whenever they have doubled


def messages_of(field: Field, weights: Weights | None = None) -> Messages:
    return (Binaries if field.graph.products else Tables)(field, weights or Weights.ones(field))


def sweeping(messages: Messages, rule: Rule, run: Run) -> Iterator[float]:
    """Sweep for ever, yielding the change that an undamped sweep would have made."""
    earlier = messages.state.belief.copy()
    while True:
        earlier[:] = messages.state.belief
        messages.sweep(rule, run.stopped)
        yield distance(earlier, messages.state.belief) / (1 - rule.damping)


def _estimate(messages: Messages, converged: bool) -> Estimate:
    value = messages.value(1.0)
    return (
        IMPOSSIBLE
        if value.estimate == math.inf
        else Estimate(np.exp(-value.belief), value.estimate, converged)
    )


def _propagate(field: Field, options: Options, run: Run, temperature: float) -> tuple[Messages, bool]:
    messages, rule = (
        messages_of(field),
        Rule(temperature, float(options.damping), options.schedule == "parallel"),
    )
    return messages, converge(sweeping(messages, rule, run), run, options.tolerance, options.max_sweeps)


def bp(field: Field, options: Options, run: Run) -> Estimate:
    return _estimate(*_propagate(field, options, run, 1.0))


def max_product(field: Field, options: Options, run: Run) -> Estimate:
    """Each label's best completion, scaled to sum to 1 over a variable. It says nothing of ``Z``."""
    messages, converged = _propagate(field, options, run, 0.0)
    if (value := messages.value(0.0)).estimate == math.inf:
        return IMPOSSIBLE
    return Estimate(np.exp(-normalised(field.nodes, value.belief)[0]), None, converged)


def bethe(field: Field, options: Options, run: Run) -> Estimate:
    messages = messages_of(field)
    return _estimate(
        messages, converge(descending(messages, run), run, options.tolerance, options.max_sweeps)
    )


def trw(field: Field, options: Options, run: Run) -> Estimate:
    """The best bound of any state that was evaluated, with the beliefs of the last."""
    messages = messages_of(field, tree_weights(field, run))
    bounds: list[float] = []

    def changes() -> Iterator[float]:
        steps = chain(islice(sweeping(messages, Rule(), run), TRIAL), descending(messages, run))
        for count, change in enumerate(steps):
            if count == FIRST_CHECK << len(bounds):
                bounds.append(messages.value(1.0).bound)
            yield change

    converged = converge(changes(), run, options.tolerance, options.max_sweeps)
    value = messages.value(1.0)
    bound = max([*bounds, value.bound])
    return IMPOSSIBLE if bound == math.inf else Estimate(np.exp(-value.belief), bound, converged)
