"""Translate a dual state into the model's own terms, and write it as a certificate.

Nothing here needs to be trusted: the claim that is written is the bound that the checker finds.
"""

from __future__ import annotations

import copy
import itertools
import json
import math
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mapopt.arrays import Array, Floats, Offsets, lengths, owners, reduce_lists, spans, sums
from mapopt.certificate import checker
from mapopt.certificate.checker import Document, Exact, Tables
from mapopt.dual.state import Parts
from mapopt.errors import InputError
from mapopt.factors.graph import Graph
from mapopt.factors.lifting import Lifting, find
from mapopt.factors.lowering import lower
from mapopt.model.storage import ALWAYS, NO_CONSTRAINTS, NO_GROUPS, NO_NEEDS, Content, Factors
from mapopt.outputs import write_atomically
from mapopt.relaxation import Relaxer
from mapopt.run import Run
from mapopt.tighten.cuts import Clique, Cluster, Cut, Cycle, OddCycle, RowProduct

RINGS = {Clique: "clique", OddCycle: "odd-cycle", Cycle: "cycle"}
TINY = 1e-60  # dual numbers below this part of the largest only lengthen the checker's integers


class State(NamedTuple):
    """A dual state that later changes to its relaxation leave alone."""

    lifting: Lifting
    parts: Parts
    cuts: list[tuple[Cut, int]]  # each with its joint variable or row
    dropped: frozenset[Any]  # the keys of cuts that may have ruled out labels before they went slack

    @staticmethod
    def best_of(relaxer: Relaxer) -> State:
        """The best state since the relaxation last changed."""
        dual, pool = relaxer.ascent.dual, relaxer.pursuit.pool
        ends = np.cumsum([len(part) for part in (dual.belief, *dual.parts[:-1])])
        belief, *parts = np.split(relaxer.ascent.best_vector, ends)
        cuts = [(entry.cut, entry.place) for entry in pool.entries.values()]
        killed = (belief[len(dual.lifting.base.nodes.cost) :] == np.inf).any()
        return State(copy.copy(dual.lifting), Parts(*parts), cuts, frozenset(pool.dropped if killed else ()))


def write(run: Run, state: State | None, path: str | PathLike[str]) -> Exact:
    """Write a certificate, and return the lower bound that it proves on the objective times ``run.sign``."""
    proof = _Translation(run.content, run.sign, state).proof()
    proved = run.proves(run.bound, run.cost)
    proof["step"] = run.step if proved else 0.0  # a relaxation reports its own value, short of a proof
    bound = checker.least_cost(run.content, int(run.sign), proof)
    if run.bound == math.inf and bound < math.inf:
        raise InputError("not written: the model is infeasible, but not in a way that it can show", str(path))
    claim = checker.INFEASIBLE if bound == math.inf else claim_for(run, bound)
    head = {"format": checker.FORMAT, "version": checker.VERSION, "model": checker.digest(run.model)}
    document = head | {"claim": {"sense": run.model.sense, "bound": claim}} | proof
    text = json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n"
    write_atomically(Path(path), lambda draft: draft.write_text(text, encoding="utf-8"))
    return bound


def claim_for(run: Run, bound: Exact) -> float:
    """The nearest float on the safe side of a proved bound, in the model's sense."""
    return run.sign * (math.inf if bound == math.inf else checker.round_down(bound)) + 0.0


class _Translation:
    """Gathers the messages in the checker's slots, and the multipliers by the checker's rows."""

    def __init__(self, content: Content, sign: float, state: State | None) -> None:
        self.content, self.sign, self.state = content, sign, state
        self.edges = _edges(content, state)
        self.tables = Tables(content, self.edges.T.tolist(), [])
        self.first_need = 2 * len(content.constraints.lower) + len(content.groups.start) - 1
        self.multiplier = np.zeros(self.first_need + len(content.needs.label))
        self.message = np.zeros(self.tables.slots)
        self.clusters: list[Document] = []
        self.cuts: list[tuple[Document, float]] = []

    def proof(self) -> Document:
        if self.state:
            base, graph, parts = self.state.lifting.base, self.state.lifting.graph, self.state.parts
            owner = base.nodes.owner
            self.label = self.content.start[owner] + np.arange(len(owner)) - base.nodes.start[owner]
            self.folded = base.nodes.sizes != lengths(self.content.start)
            self._add_cuts(self.state, self._add_rows(base, parts))
            self._add_levels(parts.level)
            self._undo_splitting(base)
            self._add_edge_messages(graph, parts)
            self._add_link_messages(self.state)
        multiplier = _tidy(np.append(self.multiplier, [value for _, value in self.cuts]))
        rows = np.flatnonzero(multiplier > 0)
        return {
            "edges": self.edges.T.tolist(),
            "clusters": self.clusters,
            "messages": _tidy(self.message).tolist(),
            "cuts": [cut for cut, _ in self.cuts],
            "rows": rows.tolist(),
            "multipliers": multiplier[rows].tolist(),
        }

    # Multipliers

    def _add_rows(self, base: Graph, parts: Parts) -> Offsets:
        """Credit the graph's rows and cliques to the model's. Returns each row's number in the checker."""
        count, rows, cliques = len(self.content.constraints.lower), base.rows, base.cliques
        self.multiplier[: 2 * count] = np.append(parts.multiplier[:count], -parts.multiplier[:count]).clip(0)
        # However a conflict or an implication was rewritten, it keeps its slack at a random point of the
        # plane in which each binary's labels add up to 1. Sums wrap round, and so are exact.
        (start, _, _, groups, needs, _), rng = self.content, np.random.default_rng(0)
        point, binary = rng.integers(2**62, size=start[-1]), start[:-1][lengths(start) == 2]
        point[binary] = 1 - point[binary + 1]
        grouped = reduce_lists(np.add, point[groups.label], groups.start, 0) - 1
        known, point = np.append(grouped, point[needs.label] - point[needs.needed]), point[self.label]

        rows = rows.select(np.arange(len(rows.lower)) >= count)
        use = reduce_lists(np.add, rows.weight.astype(np.int64) * point[rows.label], rows.start, 0)
        row = 2 * count + find(known, use - rows.upper.astype(np.int64))
        np.add.at(self.multiplier, row, parts.multiplier[count : count + len(row)])
        match = find(known, reduce_lists(np.add, point[cliques.label], cliques.start, 0) - 1)
        np.add.at(self.multiplier, 2 * count + match[match >= 0], parts.toll[match >= 0])
        for clique in np.flatnonzero((match < 0) & (parts.toll > 0)):
            labels = self.label[cliques.label[cliques.start[clique] : cliques.start[clique + 1]]]
            self.cuts.append(({"kind": "clique", "labels": labels.tolist()}, parts.toll[clique]))
        return np.append(np.arange(count), row)

    def _add_cuts(self, state: State, model_row: Offsets) -> None:
        for cut, place in state.cuts:
            if isinstance(cut, Cluster):
                continue
            if isinstance(cut, RowProduct):
                row = int(model_row[cut.row]) + (cut.side < 0) * len(self.content.constraints.lower)
                labels, described = (
                    [cut.label],
                    {"kind": "product", "row": row, "partners": _partners(state.lifting, cut, place)},
                )
            elif isinstance(cut, Clique | OddCycle | Cycle):
                labels, described = list(cut.labels), {"kind": RINGS[type(cut)]}
                described |= (
                    {"differs": [int(bool(each)) for each in cut.differs]} if isinstance(cut, Cycle) else {}
                )
            else:
                raise InputError(f"a certificate cannot describe a cut of the kind {type(cut).__name__}")
            self._refuse_folded(state.lifting.base.nodes.owner[labels])
            described["labels"] = self.label[labels].tolist()
            self.cuts.append((described, state.parts.multiplier[place]))

    def _refuse_folded(self, variables: Array) -> None:
        if self.folded[variables].any():
            raise InputError(
                "a certificate cannot describe a cut over a variable that was folded into a factor"
            )

    def _add_levels(self, level: Floats) -> None:
        """A choice's level lifts each cheaper label to it, by the multiplier of that label's implication."""
        if not self.folded.any():
            return
        bare = self.content._replace(groups=NO_GROUPS, needs=NO_NEEDS, constraints=NO_CONSTRAINTS)
        nodes, needy = lower(bare, self.sign).graph.nodes, self.content.needs.label
        free = nodes.cost.copy()
        free[needy] = np.inf
        levels = reduce_lists(np.minimum, free, nodes.start, np.inf)  # the fallbacks
        options = np.bincount(nodes.owner[nodes.cost < levels[nodes.owner]], minlength=len(levels))
        levels[self.folded & (options > 1)] = level
        lifted = np.flatnonzero((self.folded & (levels < np.inf))[nodes.owner[needy]])
        surplus = levels[nodes.owner[needy[lifted]]] - nodes.cost[needy[lifted]]
        self.multiplier[self.first_need + lifted] += surplus.clip(0)

    # Messages

    def _edge(self, one: Array, other: Array) -> Offsets:
        key = np.minimum(one, other) * np.int64(len(self.tables.size)) + np.maximum(one, other)
        return np.searchsorted(self.tables.keys, key)

    def _slot(self, variable: Array, other: Array) -> Offsets:
        """Where the messages of each edge to its end ``variable`` start."""
        return self.tables.slot[2 * self._edge(variable, other) + (variable > other)]

    def _undo_splitting(self, base: Graph) -> None:
        """Send to the labels the part of each 2x2 table that the graph keeps as unary costs."""
        tables, products = self.tables, base.products
        small = np.flatnonzero((tables.size[self.edges] == 2).all(axis=1))
        if not len(small):
            return
        cell, value = tables.costs(self.content, self.sign)
        cost = sums(cell[value < np.inf], value[value < np.inf], tables.count)
        cells, entries = self._small_tables(self.content.factors)
        forbidden = np.isinf(entries)  # the lowering gave these a value, which its unary costs depend on
        np.add.at(cost, cells[forbidden], self.sign * _additive(entries)[forbidden])
        cost[tables.cells(self.label[products.first], self.label[products.second])] += products.reward
        cells, entries = self._small_tables(base.pairs.as_factors())
        cost[cells] -= entries
        rest = _additive(cost[tables.first[small, np.newaxis] + np.arange(4)])
        for place, amount in (0, rest[:, 0]), (1, rest[:, 2]), (3, rest[:, 1] - rest[:, 0]):
            self.message[tables.slot[2 * small] + place] += amount

    def _small_tables(self, factors: Factors) -> tuple[Array, Array]:
        """The cells and the entries of the 2x2 tables among these, a row for each."""
        pairs = factors.select(lengths(factors.start) == 2)
        scope, entry = pairs.scope.reshape(-1, 2), np.arange(4)
        small = (self.tables.size[scope] == 2).all(axis=1)
        first, second = self.tables.start[scope[small].T, np.newaxis]
        cells = self.tables.cells(first + entry // 2, second + entry % 2)
        return cells, pairs.values[pairs.offset[small, np.newaxis] + entry]

    def _add_edge_messages(self, graph: Graph, parts: Parts) -> None:
        nodes, (first, second, reward) = graph.nodes, graph.products
        for label, other, share in (first, second, parts.share), (second, first, reward - parts.share):
            variable = nodes.owner[label]
            self.message[self._slot(variable, nodes.owner[other]) + label - nodes.start[variable]] -= share
        ends = np.column_stack([graph.pairs.first, graph.pairs.second])
        slot = self._slot(ends.ravel(), ends[:, ::-1].ravel())
        self.message[spans(slot, nodes.sizes[ends.ravel()])] += parts.pair_message

    def _add_link_messages(self, state: State) -> None:
        """The links are those of the larger factors, and then those of opened edges and clusters, mixed."""
        lifting, links, message = state.lifting, state.lifting.graph.links, state.parts.link_message
        self._refuse_folded(lifting.edge_ends)
        first = self.tables.slot[2 * len(self.edges)]
        self.message[first:] = message[: len(self.message) - first]
        edge = find(lifting.edge_variable, links.parent)
        child, opened = links.child[edge >= 0], edge >= 0
        slot = self._slot(child, lifting.edge_ends[edge[opened]].sum(axis=1) - child)
        self.message[spans(slot, lengths(links.start)[opened])] += message[opened[owners(links.start)]]

        blocks, side = [self.message], find(lifting.edge_variable, links.child)
        for cut, place in state.cuts:
            if isinstance(cut, Cluster):
                first, end = np.searchsorted(links.parent, [place, place + 1])
                ends = lifting.edge_ends[side[first:end]].tolist()
                self._add_cluster(cut, [sorted(map(list(cut.variables).index, pair)) for pair in ends])
                blocks.append(message[links.start[first] : links.start[end]])
        listed = set(map(frozenset, lifting.edge_ends.tolist()))
        for variables, groups in _dropped_clusters(state.dropped - {cut.key() for cut, _ in state.cuts}):
            pairs = itertools.combinations(range(len(variables)), 2)
            sides = [[i, j] for i, j in pairs if {variables[i], variables[j]} in listed]
            shape = [max(each) + 1 for each in groups] if groups[0] else self.tables.size[list(variables)]
            self._add_cluster(Cluster(variables, groups if groups[0] else None), sides)
            blocks.append(np.zeros(sum(shape[i] * shape[j] for i, j in sides)))
        self.message = np.concatenate(blocks)

    def _add_cluster(self, cut: Cluster, sides: list[list[int]]) -> None:
        states = [] if cut.groups is None else [np.asarray(each).tolist() for each in cut.groups]
        self.clusters.append({"variables": [*map(int, cut.variables)], "states": states, "sides": sides})


def _partners(lifting: Lifting, cut: RowProduct, row: int) -> list[int]:
    """The neighbours that a product had when it was added: those in the graph, and those in its row."""
    base, rows = lifting.base, lifting.graph.rows
    owner, ends = base.nodes.owner, lifting.label_ends[rows.label[rows.start[row] : rows.start[row + 1]]]
    first = np.append(owner[base.products.first], base.pairs.first)
    second = np.append(owner[base.products.second], base.pairs.second)
    variable = owner[cut.label]
    found = second[first == variable], first[second == variable], owner[ends[ends >= 0]]
    return np.unique(np.concatenate(found)).tolist()


def _dropped_clusters(keys: frozenset[Any]) -> list[Any]:
    """The variables and groups of the clusters among these keys, which alone begin with a set."""
    members = [key[1] for key in keys if isinstance(key, tuple) and isinstance(key[0], frozenset)]
    return sorted(tuple(zip(*sorted(each), strict=True)) for each in members)


def _edges(content: Content, state: State | None) -> Array:
    """The pairs of variables that the model or the relaxation joins, in order."""
    owner, factors = owners(content.start), content.factors
    ends = [factors.select(lengths(factors.start) == 2).scope.reshape(-1, 2)]
    for terms in content.terms, content.constraints:
        labels = np.column_stack([terms.first, terms.second])
        ends.append(owner[labels[(labels != ALWAYS).all(axis=1)]])
    low, high = np.sort(np.concatenate(ends + ([state.lifting.edge_ends] if state else [])), axis=1).T
    keys = np.unique((low * np.int64(len(content.start)) + high)[low != high])
    return np.column_stack(np.divmod(keys, len(content.start)))


def _additive(entries: Array) -> Array:
    """2x2 tables with their infinite entries set to 0, but for the first, which cancels the interaction."""
    forbidden, signs = np.isinf(entries), np.array([1.0, -1.0, -1.0, 1.0])
    filled, table = np.where(forbidden, 0.0, entries), np.flatnonzero(forbidden.any(axis=1))
    entry = forbidden[table].argmax(axis=1)
    filled[table, entry] = -signs[entry] * (filled[table] @ signs)
    return filled


def _tidy(values: Floats) -> Floats:
    """Any numbers are valid, so those that are stale or negligible may be zero."""
    values = np.where(np.isfinite(values), values, 0.0)
    return np.where(np.abs(values) > TINY * np.abs(values).max(initial=0.0), values, 0.0)
