"""The dual state: a reparametrisation of a graph into beliefs and the factors' remainders."""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Ints, Mask, floats, lengths, reduce_lists, spans
from mapopt.dual import kernels, updates
from mapopt.dual.kernels import Core, Dense
from mapopt.dual.updates import MPLP_PLUS, TRWS
from mapopt.factors.bands import ROOM
from mapopt.factors.graph import Graph, rounding
from mapopt.factors.lifting import Lifting, Opening
from mapopt.factors.nodes import NONE
from mapopt.factors.pairs import PADDING, Layout
from mapopt.factors.rows import Rows

# Rough nanoseconds for each entry in a smoothed sweep, by which schedules count their work.
WORK = {"nodes": 4, "products": 8, "cliques": 10, "choices": 2, "rows": 15, "links": 6, "pairs": 4}
SPARSE = 3  # edges a variable; TRW-S carries news across a sparse graph in one pass, MPLP++ suits the others


class Parts(NamedTuple):
    """The dual vector by kind of factor."""

    share: Floats
    toll: Floats
    level: Floats
    multiplier: Floats
    pair_message: Floats
    link_message: Floats


class Dual:
    """Any value of the dual gives a valid bound on the solutions that take only live labels.

    ``vector`` is the whole state, the beliefs and then the dual, so a copy of it restores the state.
    A dead label has an infinite belief. The costs themselves never change.
    """

    def __init__(self, graph: Graph) -> None:
        self.lifting = Lifting(graph)
        self.rule = TRWS if len(graph.pairs.first) <= SPARSE * graph.variable_count else MPLP_PLUS
        self.scale = _typical_cost(graph)
        lifted = self.lifting.graph
        sizes = lifted.nodes.sizes
        self._assemble(
            lifted.nodes.cost < np.inf,
            Parts(
                lifted.products.reward / 2,
                np.zeros(len(lifted.cliques.start) - 1),
                lifted.choices.price[lifted.choices.start[:-1]],
                np.zeros(len(lifted.rows.lower)),
                np.zeros(sizes[lifted.pairs.first].sum() + sizes[lifted.pairs.second].sum()),
                np.zeros(lifted.links.start[-1]),
            ),
        )

    def _assemble(self, alive: Mask, parts: Parts) -> None:
        """Lay out the state for the lifting's graph. Labels past the end of ``alive`` are new."""
        graph = self.graph = self.lifting.graph
        unary, count = graph.nodes.cost, len(graph.nodes.cost)
        self.vector = np.concatenate([unary, *parts])
        self.belief, dual = self.vector[:count], self.vector[count:]
        self.belief[: len(alive)][~alive] = np.inf
        ends = np.cumsum([len(part) for part in parts]).tolist()
        self.parts = Parts(*(dual[end - len(part) : end] for part, end in zip(parts, ends, strict=True)))
        share, toll, level, multiplier, pair_message, link_message = self.parts
        self.reduced = np.zeros(count)
        self.core = Core(
            graph.nodes._replace(cost=self.belief), unary,
            graph.products, share, _scattered(len(share)),
            graph.cliques, toll,
            graph.choices, level,
            graph.rows, multiplier,
            dual, self._reach(), np.zeros((2, len(dual))), np.zeros(3),
            self.reduced, float(graph.constant), self.scale,
        )  # fmt: skip
        self.dense = None
        if graph.pairs or graph.links:
            width = max(ROOM * graph.nodes.sizes.max(), lengths(graph.links.start).max(initial=0)) + PADDING
            layout = Layout.build(graph.pairs, graph.nodes)
            self.dense = Dense(
                graph.pairs, layout, pair_message, graph.links, link_message, np.zeros((4, width))
            )
        self.work = self._work()
        kernels.rebuild(self.core, self.dense)

    def _reach(self) -> Floats:
        graph = self.graph
        reach = (
            np.full(len(self.parts.share), 2.0),
            2.0 + lengths(graph.cliques.start),
            2.0 + np.sqrt(lengths(graph.choices.start)),
            2 * reduce_lists(np.add, np.abs(graph.rows.weight), graph.rows.start, 0.0),
            [2.0],
        )
        return np.concatenate(reach) * rounding(len(self.vector))

    def _work(self) -> int:
        graph = self.graph
        entries = {
            "nodes": len(self.vector),
            "products": len(graph.products.reward),
            "cliques": len(graph.cliques.label),
            "choices": int(20 * np.sqrt(lengths(graph.choices.start)).sum()),  # only the cheap ones are read
            "rows": len(graph.rows.label),
            "links": len(graph.links.group),
            "pairs": 0,
        }
        if self.dense is not None:
            sizes = graph.nodes.sizes
            band, width = self.dense.layout.band, sizes[graph.pairs.second]
            tables = sizes[graph.pairs.first] * np.where(band, 2 * band - 2, width)
            entries["pairs"] = int(tables.sum()) // 2 + 2 * len(self.parts.pair_message)
        return sum(WORK[kind] * count for kind, count in entries.items()) + 200

    @property
    def alive(self) -> Mask:
        return self.belief < np.inf

    def copy(self) -> Dual:
        twin = copy.copy(self)
        twin.lifting = copy.copy(self.lifting)
        twin._assemble(self.alive, self.parts)
        return twin

    def restore(self, vector: Floats) -> None:
        """Go back to an earlier ``vector`` of the same relaxation."""
        self.vector[:] = vector
        self.core.momentum[:] = 0

    def sweep(self, count: int = 1, temperature: float = 0.0) -> None:
        kernels.ascend(self.core, self.dense, float(temperature), self.rule, count)

    def level(self) -> None:
        """Share out the pairs' slack evenly. TRW-S leaves it where reduced costs do not show it."""
        if (dense := self.dense) is not None:
            updates.visit(*dense[:3], self.core.nodes, dense.scratch, updates.STARS, 0.0)

    def evaluate(self, temperature: float = 0.0) -> tuple[float, float]:
        """The bound and the smoothed bound, recomputed from the costs. Updates ``reduced``.

        The bound is less a margin for rounding in the dual, but not in the graph's own costs.
        """
        return kernels.evaluate(self.core, self.dense, float(temperature))

    def kill(self, labels: Mask | Ints) -> None:
        """Rule out these labels, and those that then cannot be taken."""
        self.belief[labels] = np.inf
        self.belief[~self.graph.propagate(self.alive)] = np.inf

    def marginals(self, temperature: float) -> Floats:
        """The fractional solution that the beliefs stand for; at temperature 0, ties share equally."""
        nodes = self.core.nodes
        with np.errstate(invalid="ignore", over="ignore"):
            excess = self.belief - nodes.minima()[nodes.owner]
            mass = np.nan_to_num(np.exp(-excess / (temperature or 1e-9 * self.scale)))
            return np.nan_to_num(mass / reduce_lists(np.add, mass, nodes.start, 1.0)[nodes.owner])

    def decode(self) -> Ints:
        """Each original variable's label of least reduced cost, as of the last evaluation.

        Where pairs are the only factors, each variable also heeds the labels of those before it.
        """
        nodes, dense = self.lifting.base.nodes, self.dense
        labels = nodes._replace(cost=np.fmin(self.reduced[: len(nodes.cost)], np.inf)).cheapest()
        if dense is not None and self.graph.kinds == {"pairs"} and self.graph.nodes is nodes:
            updates.decode(
                dense.pairs, dense.layout, dense.pair_message, self.core.nodes, dense.scratch, labels
            )
        return labels

    # Changes to the relaxation. They keep the messages, and so the bound.

    def open_edges(self, first: Ints, second: Ints) -> None:
        """Give these edges beliefs of their own."""
        nodes, products, dense = self.graph.nodes, self.graph.products, self.dense
        opening: Opening = self.lifting.open_edges(first, second, self.alive)
        if not len(opening.first):
            return
        size = nodes.sizes[opening.first] + nodes.sizes[opening.second]
        slot, message, parts = size.cumsum() - size, np.zeros(size.sum()), self.parts
        product, at = opening.product[opening.product != NONE], slot[opening.product != NONE]
        share = parts.share[product]
        for label, shift, part in (
            (products.first, 0, share),
            (products.second, 2, products.reward[product] - share),
        ):
            message[at + shift + label[product] - nodes.start[nodes.owner[label[product]]]] = -part
        parts = parts._replace(share=np.delete(parts.share, product))
        if dense is not None:
            paired = opening.pair != NONE
            moved = spans(dense.layout.slot[2 * opening.pair[paired]], size[paired])
            message[spans(slot[paired], size[paired])] = parts.pair_message[moved]
            parts = parts._replace(pair_message=np.delete(parts.pair_message, moved))
        self._assemble(self.alive, parts._replace(link_message=np.concatenate([parts.link_message, message])))

    def add_rows(self, rows: Rows) -> None:
        """Add valid inequalities over the original labels, with node and edge terms."""
        self.open_edges(*self.lifting.edges_of(rows))
        self.lifting.add_rows(rows)
        self.grow()

    def grow(self) -> None:
        """Take in the rows, joint variables and links that the lifting has gained, with no messages yet."""
        graph, parts = self.lifting.graph, self.parts
        multiplier = np.pad(parts.multiplier, (0, len(graph.rows.lower) - len(parts.multiplier)))
        message = np.pad(parts.link_message, (0, graph.links.start[-1] - len(parts.link_message)))
        self._assemble(self.alive, parts._replace(multiplier=multiplier, link_message=message))

    def keep(self, rows: Mask, links: Mask) -> None:
        """Drop the other rows and links. Their messages go back where they came from."""
        graph, parts = self.graph, self.parts
        message = parts.link_message[links.repeat(lengths(graph.links.start))]
        self.lifting.graph = graph._replace(rows=graph.rows.select(rows), links=graph.links.select(links))
        self._assemble(self.alive, parts._replace(multiplier=parts.multiplier[rows], link_message=message))


def _scattered(count: int) -> Ints:
    """An order in which neighbours are far apart, so that one update need not wait for the last."""
    stride = int(0.618 * count) | 1
    while math.gcd(stride, max(count, 1)) > 1:
        stride += 2
    return (
        (np.arange(count) * stride % max(count, 1)).astype(np.int32)
        if count < 1 << 15
        else np.arange(count, dtype=np.int32)
    )


def _typical_cost(graph: Graph) -> float:
    """The median of the differences that a label makes, in whichever kind of factor that is greatest."""
    nodes = graph.nodes
    with np.errstate(invalid="ignore"):
        samples = [nodes.cost - nodes.minima()[nodes.owner], graph.products.reward]
        for values in graph.pairs.values, graph.tables.values, graph.choices.price:
            sample = values[:: 1 + len(values) // 500]
            samples.append(np.abs(np.diff(sample)))
    typical = 0.0
    for sample in samples:
        sample = floats(sample[(sample > 0) & (sample < np.inf)])
        if len(sample):
            typical = max(typical, np.partition(sample, len(sample) // 2)[len(sample) // 2])
    return float(typical) or 1.0
