"""ADMM on the consensus between factors and variables, as ``ad3`` and ``qp`` run it.

With marginals ``p``, messages ``m`` and a penalty ``eta``, each factor solves a quadratic subproblem,

    z = argmin cost(z) - m.z + eta/2 |z - p|^2,    and then    m += eta (p - z).

Only ``m`` need be kept, in the dual state. With beliefs ``b`` before and ``b'`` after, the variables'
step is to project ``p - (2b' - b) / (eta * degree)`` onto their simplices. That step keeps marginals
between 0 and 1, so the subproblems of products, cliques, rows and links need not, and are one clipped
step along their slope. A higher-order table is a joint variable with links, so it needs no more.
"""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Offsets, floats, lengths, spans, sums
from mapopt.dual.kernels import Core, Dense, rebuild
from mapopt.dual.state import Dual
from mapopt.factors.nodes import Nodes
from mapopt.jit import helper, inline
from mapopt.rivals.rival import Rival
from mapopt.rivals.slopes import Slopes, linked_labels

LEAST_DEGREE = 0.01  # a label that no factor touches is held to its last marginal this lightly
HALVINGS = 40  # of the bracket on a choice's level
BATCH = 10  # iterations between evaluations
SLICE = 4_000_000  # in the work of sweeps, of which an iteration costs several: about 20 ms


class Consensus(NamedTuple):
    marginal: Floats
    belief: Floats  # as of the last iteration, with what was extra
    degree: Floats  # the copies that factors hold of each label
    curvature: Floats  # of any smooth costs, which shortens a label's step
    payment: Floats  # of each option of a choice to the label that it needs
    before: Floats  # the dual as of the last iteration
    extra: Floats  # the part of each label's messages that the dual state has no number for
    target: Floats  # scratch, for each label
    residual: Floats  # squared: of the factors from the marginals, and of the marginals from their last
    slopes: Slopes

    @staticmethod
    def build(dual: Dual, touched: Array, curvature: Floats) -> "Consensus":
        """``touched`` lists the labels that products and pairs hold copies of."""
        graph, choices = dual.graph, dual.graph.choices
        copies = touched, graph.cliques.label, choices.needed, graph.rows.label, linked_labels(dual)
        degree = np.bincount(np.concatenate(copies), minlength=len(dual.belief)) + LEAST_DEGREE
        uniform = dual.alive / sums(graph.nodes.owner, dual.alive, 0).clip(min=1)[graph.nodes.owner]
        payment = (dual.parts.level.repeat(lengths(choices.start)) - choices.price).clip(min=0)
        return Consensus(
            uniform, dual.belief.copy(), floats(degree), curvature, payment, dual.core.dual.copy(),
            np.zeros(len(degree)), np.zeros(len(degree)), np.zeros(2), Slopes.build(dual),
        )  # fmt: skip

    def residuals(self) -> tuple[float, float]:
        """The root mean squares of the last iteration's two residuals."""
        disagreement, movement = np.sqrt(self.residual / self.degree.sum()).tolist()
        return disagreement, movement

    def offer(self, rival: Rival) -> None:
        """Round the marginals, and have that repaired and polished."""
        nodes = rival.goal.graph.nodes
        rival.incumbents.consider(nodes._replace(cost=-self.marginal[: len(nodes.cost)]).cheapest())


def batch_size(dual: Dual) -> int:
    return max(1, min(BATCH, SLICE // dual.work))


def paired_labels(dual: Dual) -> Offsets:
    """The label of each of the dense pairs' messages."""
    nodes, ends = dual.graph.nodes, dual.graph.pairs.as_factors().scope
    return spans(nodes.start[ends], nodes.sizes[ends])


@helper
def agree(core: Core, dense: Dense | None, state: Consensus, penalty: float) -> None:
    """Finish an iteration whose slopes are found: step the factors along them, then the variables."""
    slopes, squared = state.slopes, 0.0
    for index, slope in enumerate(slopes.slope):
        core.dual[index] += penalty * slope / slopes.norm[index]
        squared += slopes.norm[index] * (core.dual[index] - state.before[index]) ** 2
    for choice in range(len(core.level)):
        squared += _solve_choice(core, choice, state, penalty)
    rebuild(core, dense)
    for index, value in enumerate(core.dual):
        state.before[index] = value
    for label, held in enumerate(core.nodes.cost):
        cost, state.extra[label] = held + state.extra[label], 0.0
        state.target[label] = 2 * cost - state.belief[label] if cost < np.inf else np.inf
        state.belief[label] = cost
    state.residual[0], state.residual[1] = squared / penalty**2, 0.0
    for variable in range(len(core.nodes.start) - 1):
        _project(core.nodes, variable, state, penalty)


@inline
def _project(nodes: Nodes, variable: int, state: Consensus, penalty: float) -> None:
    """Michelot's method: shift the labels to a sum of 1, drop those below 0, and repeat."""
    labels, floor = range(nodes.start[variable], nodes.start[variable + 1]), np.inf
    for label in labels:
        state.target[label] -= state.marginal[label] * _stiffness(state, label, penalty)
        floor = min(floor, state.target[label])
    shift, kept = np.inf, len(labels) + 1
    while floor < np.inf:
        mass, weight, count = 1.0, 0.0, 0
        for label in labels:
            if state.target[label] - floor < shift:
                give = 1 / _stiffness(state, label, penalty)
                mass, weight, count = mass + give * (state.target[label] - floor), weight + give, count + 1
        if count >= kept:
            break
        shift, kept = mass / weight, count
    for label in labels:
        marginal = max(0.0, (shift - (state.target[label] - floor)) / _stiffness(state, label, penalty))
        state.residual[1] += state.degree[label] * (marginal - state.marginal[label]) ** 2
        state.marginal[label] = marginal


@inline
def _stiffness(state: Consensus, label: int, penalty: float) -> float:
    return penalty * state.degree[label] + state.curvature[label]


@helper
def _solve_choice(core: Core, choice: int, state: Consensus, penalty: float) -> float:
    """Bisect for the level at which the options' shares add up to 1. Returns the payments' squared change."""
    choices = core.choices
    first, end = choices.start[choice], choices.start[choice + 1]
    low, high, squared = choices.price[first], choices.fallback[choice], 0.0
    for option in range(first, end):  # an option's payment falls to ``kept`` if it gets no share
        kept = state.payment[option] - penalty * state.marginal[choices.needed[option]]
        high = min(high, choices.price[option] + max(kept + penalty, 0.0))
    for _ in range(HALVINGS):
        level, total, option = 0.5 * (low + high), 0.0, first
        while option < end and choices.price[option] < level:
            kept = state.payment[option] - penalty * state.marginal[choices.needed[option]]
            total, option = total + max(level - choices.price[option] - kept, 0.0), option + 1
        low, high = (level, high) if total < penalty else (low, level)
    core.level[choice] = high
    for option in range(first, end):
        kept = state.payment[option] - penalty * state.marginal[choices.needed[option]]
        payment = max(kept, high - choices.price[option], 0.0)
        squared += (payment - state.payment[option]) ** 2
        state.payment[option] = payment
        state.extra[choices.needed[option]] += max(high - choices.price[option], 0.0) - payment
    return squared
