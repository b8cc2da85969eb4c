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

from mapopt.arrays import Floats, Matrix
from mapopt.factors.nodes import Nodes, costs_of
from mapopt.factors.pairs import Layout, Pairs, beliefs_at, cavity, marginals, messages_at, send
from mapopt.jit import helper, inline

MPLP, MPLP_PLUS, TRWS = range(3)
RULES = {"mplp": MPLP, "mplp++": MPLP_PLUS, "trws": TRWS}


@inline
def _replace(belief: Floats, message: Floats, fresh: Floats) -> None:
    """Send new messages. A label with no finite one dies."""
    for label in range(len(belief)):
        if belief[label] + fresh[label] < np.inf:
            belief[label] += fresh[label] - message[label]
            message[label] = fresh[label]
        else:
            belief[label] = np.inf


@inline
def _gather(
    pairs: Pairs, layout: Layout, end: int, message: Floats, nodes: Nodes, scratch: Matrix, temperature: float
) -> None:
    """Move the edge's whole marginal onto this end."""
    cavity(beliefs_at(pairs, end ^ 1, nodes), messages_at(layout, end ^ 1, message), 0.0, scratch[0])
    send(pairs, layout, end, scratch[0], scratch[1], temperature)
    _replace(beliefs_at(pairs, end, nodes), messages_at(layout, end, message), scratch[1])


@inline
def _hand_out(belief: Floats, message: Floats, amount: Floats, share: float) -> None:
    for label in range(len(belief)):
        if belief[label] < np.inf:
            belief[label] -= share * amount[label]
            message[label] -= share * amount[label]


@helper
def edge_sweep(
    pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes, scratch: Matrix, handshake: bool
) -> None:
    """MPLP, or with the handshake MPLP++."""
    for edge in range(len(pairs.first)):
        marginals(pairs, layout, edge, message, nodes, scratch, 1.0)
        for side in range(2):
            belief, sent = (
                beliefs_at(pairs, 2 * edge + side, nodes),
                messages_at(layout, 2 * edge + side, message),
            )
            for label in range(len(belief)):
                belief[label] = 0.5 * (scratch[side, label] + scratch[2 + side, label])
                sent[label] = belief[label] - scratch[side, label] if belief[label] < np.inf else 0.0
        for side in range(2 * handshake):
            _gather(pairs, layout, 2 * edge + 1 - side, message, nodes, scratch, 0.0)


@helper
def ordered_sweep(pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes, scratch: Matrix) -> None:
    """TRW-S: one pass forwards and one back."""
    count = len(layout.star_start) - 1
    for step in range(2 * count):
        variable, direction = (step, 1) if step < count else (2 * count - 1 - step, -1)
        ends = layout.star[layout.star_start[variable] : layout.star_start[variable + 1]]
        behind = 0
        for end in ends:
            if not _ahead(pairs, end, direction):
                _gather(pairs, layout, end, message, nodes, scratch, 0.0)
                behind += 1
        belief = costs_of(nodes, variable)
        for label in range(len(belief)):
            scratch[3, label] = belief[label]
        for end in ends:
            if _ahead(pairs, end, direction):
                _hand_out(
                    belief, messages_at(layout, end, message), scratch[3], 1 / max(behind, len(ends) - behind)
                )


@inline
def _ahead(pairs: Pairs, end: int, direction: int) -> bool:
    return (pairs.second[end >> 1] - pairs.first[end >> 1]) * (-direction if end & 1 else direction) > 0


@helper
def star_sweep(
    pairs: Pairs, layout: Layout, message: Floats, nodes: Nodes, scratch: Matrix, temperature: float
) -> None:
    for variable in range(len(layout.star_start) - 1):
        ends = layout.star[layout.star_start[variable] : layout.star_start[variable + 1]]
        for end in ends:
            _gather(pairs, layout, end, message, nodes, scratch, temperature)
        belief = costs_of(nodes, variable)
        for label in range(len(belief)):
            scratch[2, label] = belief[label]
        for end in ends:
            _hand_out(belief, messages_at(layout, end, message), scratch[2], 1 / (len(ends) + 1))
