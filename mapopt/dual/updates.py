"""Update rules for dense pairs. At temperature 0 none of them can lower the bound.

With ``b`` the beliefs and ``m`` an edge's messages:

- MPLP (Globerson and Jaakkola 2007): each end of an edge gets half its min-marginal of the table
  plus both cavities, ``b - m``.
- MPLP++ (Tourani et al. 2018): then a handshake moves all that the edge still can onto its ends.
- TRW-S, in the form of SRMP (Kolmogorov 2015): variables in order gather from the edges behind them and
  share out among those ahead; the next sweep goes back.
- Star (Meshi et al. 2012): a variable levels its belief with all its edges' soft marginals, which is
  exact for the smoothed dual.
"""

import numpy as np

from mapopt.arrays import Floats, Ints, Matrix
from mapopt.factors.nodes import Nodes
from mapopt.factors.pairs import (
    Layout,
    Pairs,
    beliefs_at,
    cavity,
    limits,
    marginals,
    messages_at,
    send,
    variable_at,
)
from mapopt.factors.softness import least_of
from mapopt.jit import helper, inline, kernel, unsigned
from mapopt.lanes import WIDTH, add, if_finite, load, multiply, prefetch, put, span, splat, subtract, take

MPLP, MPLP_PLUS, TRWS = range(3)
RULES = {"mplp": MPLP, "mplp++": MPLP_PLUS, "trws": TRWS}
FORWARDS, BACKWARDS, STARS = range(3)  # the passes over variables
LEAD = 256  # entries; a pass asks this early for what it will come to, if the model is laid out in order
LINE = 8  # numbers in a cache line


@inline
def _gather(
    pairs: Pairs, layout: Layout, end: int, message: Floats, nodes: Nodes, scratch: Matrix, temperature: float
) -> None:
    """Move the edge's whole marginal onto this end. A label with no finite one dies."""
    cavity(beliefs_at(pairs, end ^ 1, nodes), messages_at(layout, end ^ 1, message), 0.0, scratch[0])
    send(pairs, layout, end, scratch[0], scratch[1], temperature)
    belief, sent = beliefs_at(pairs, end, nodes), messages_at(layout, end, message)
    for label in range(0, len(belief), WIDTH):
        old, fresh = take(sent, label), load(scratch[1], label)
        changed = add(take(belief, label), subtract(fresh, old))
        put(belief, label, changed)
        put(sent, label, if_finite(changed, fresh, old))


@inline
def _deduct(values: Floats, belief: Floats, floor: float, share: float) -> None:
    """Take off this share of each live belief's excess over the floor."""
    for label in range(0, len(belief), WIDTH):
        own = take(belief, label)
        amount = if_finite(own, multiply(splat(share), subtract(own, splat(floor))), splat(0.0))
        put(values, label, subtract(take(values, label), amount))


@inline
def _ask_for(values: Floats, first: int, count: int) -> None:
    for index in range(first, first + count, LINE):
        prefetch(values, index)


@inline
def _ask_about_edge(pairs: Pairs, layout: Layout, edge: int) -> None:
    """A pass reads more arrays side by side than the processor will follow by itself."""
    prefetch(pairs.first, edge)
    prefetch(pairs.second, edge)
    prefetch(pairs.offset, edge)
    prefetch(layout.slot, 2 * edge)
    prefetch(layout.band, edge)
    prefetch(layout.power, edge)


@helper
def edge_sweep(
    pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes, scratch: Matrix, handshake: bool
) -> None:
    """MPLP, or with the handshake MPLP++."""
    for edge in range(len(pairs.first)):
        marginals(pairs, layout, edge, message, nodes, scratch, 1.0)
        for side in range(2):
            end = 2 * edge + side
            belief, sent = beliefs_at(pairs, end, nodes), messages_at(layout, end, message)
            for label in range(0, len(belief), WIDTH):
                rest = load(scratch[side], label)
                half = multiply(splat(0.5), add(rest, load(scratch[2 + side], label)))
                put(belief, label, half)
                put(sent, label, if_finite(half, subtract(half, rest), splat(0.0)))
        for side in range(2 * handshake):
            _gather(pairs, layout, 2 * edge + 1 - side, message, nodes, scratch, 0.0)


@kernel
def visit(
    pairs: Pairs,
    layout: Layout,
    message: Floats,
    nodes: Nodes,
    scratch: Matrix,
    manner: int,
    temperature: float,
) -> None:
    """One pass over the variables of ``layout.order``. Each writes only to its belief and its own ends."""
    count, lead = len(layout.order), -LEAD if manner == BACKWARDS else LEAD
    for step in range(count):
        variable = layout.order[unsigned(count - 1 - step if manner == BACKWARDS else step)]
        first, middle = limits(layout.star_start, 2 * variable)
        stop = layout.star_start[unsigned(2 * variable + 2)]
        hearing = middle if manner == BACKWARDS else first, middle if manner == FORWARDS else stop
        telling = middle if manner == FORWARDS else first, middle if manner == BACKWARDS else stop
        for place in range(*hearing):
            _gather(pairs, layout, layout.star[unsigned(place)], message, nodes, scratch, temperature)
        low, high = limits(nodes.start, variable)
        belief = span(nodes.cost, low, high)
        if manner == STARS:
            floor, share = 0.0, 1 / (stop - first + 1)
        else:  # the least belief stays, or messages would add up to the whole bound on their way
            floor, share = least_of(belief), 1 / max(middle - first, stop - middle, 1)
        _ask_for(nodes.cost, low + lead, len(belief))
        prefetch(nodes.start, variable + lead // 4)
        prefetch(layout.star_start, 2 * variable + lead)
        prefetch(layout.star, first + lead)
        for place in range(*telling):
            end = layout.star[unsigned(place)]
            _ask_for(message, layout.slot[unsigned(end & ~1)] + 4 * lead, 2 * len(belief))
            _ask_about_edge(pairs, layout, (end >> 1) + lead // 4)
            _deduct(messages_at(layout, end, message), belief, floor, share)
        _deduct(belief, belief, floor, share * (telling[1] - telling[0]))


@kernel
def decode(
    pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes, scratch: Matrix, labels: Ints
) -> None:
    """Give each variable in turn its best label, given those of the earlier ones (Kolmogorov 2006).

    The edges to later variables count at their min-marginals. A variable with no label left that fits keeps
    the one that it has in ``labels``.
    """
    for variable in layout.order:
        low, high = limits(nodes.start, variable)
        score, heard = span(scratch[2], 0, high - low), scratch[1]
        for label in range(len(score)):
            score[label] = nodes.cost[unsigned(low + label)]
        for place in range(layout.star_start[2 * variable], layout.star_start[2 * variable + 2]):
            end = layout.star[place]
            other = beliefs_at(pairs, end ^ 1, nodes)
            if place < layout.star_start[2 * variable + 1]:
                neighbour = variable_at(pairs, end ^ 1)
                position = labels[neighbour] - nodes.start[neighbour]
                first, stride = (position * len(score), 1) if end & 1 else (position, len(other))
                for label in range(len(score)):
                    heard[label] = pairs.values[unsigned(pairs.offset[end >> 1] + first + label * stride)]
            else:
                cavity(other, messages_at(layout, end ^ 1, message), 0.0, scratch[0])
                send(pairs, layout, end, scratch[0], heard, 0.0)
            for label, sent in enumerate(messages_at(layout, end, message)):
                score[label] += heard[label] - sent
        best = np.inf
        for label, cost in enumerate(score):
            if cost < best:
                best, labels[variable] = cost, low + label
