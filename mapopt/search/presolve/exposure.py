"""What can go wrong in products, cliques, choices and rows when one variable changes its label."""

from typing import NamedTuple

import numpy as np

from mapopt.arrays import Floats, Mask
from mapopt.factors.choices import Choices
from mapopt.factors.graph import Graph
from mapopt.factors.nodes import NONE, Nodes
from mapopt.factors.products import Products
from mapopt.factors.rows import Rows
from mapopt.jit import kernel


class Exposure(NamedTuple):
    """Left out are pairs, tables, and the node terms that variables of many labels have in rows."""

    blocked: Mask  # taking the label may break a clique or a row
    loss: Floats  # the most that leaving the label can cost; infinite if that may break a row or a choice

    @staticmethod
    def of(graph: Graph) -> "Exposure":
        exposure = Exposure(np.zeros(len(graph.nodes.cost), np.bool_), np.zeros(len(graph.nodes.cost)))
        exposure.blocked[graph.cliques.label] = True
        _expose(graph.nodes, graph.products, graph.choices, graph.rows, exposure)
        return exposure


@kernel
def _expose(nodes: Nodes, products: Products, choices: Choices, rows: Rows, exposure: Exposure) -> None:
    blocked, loss = exposure
    for product, reward in enumerate(products.reward):
        loss[products.first[product]] += reward
        loss[products.second[product]] += reward
    for choice, fallback in enumerate(choices.fallback):
        for option in range(choices.start[choice], choices.start[choice + 1]):
            loss[choices.needed[option]] += fallback - choices.price[option]
    for row in range(len(rows.lower)):
        capped, floored = rows.upper[row] < np.inf, rows.lower[row] > -np.inf
        for term in range(rows.start[row], rows.start[row + 1]):
            if rows.partner[term] == NONE and nodes.twin[rows.label[term]] == NONE:
                continue
            taking, leaving = (capped, floored) if rows.weight[term] > 0 else (floored, capped)
            for label in (rows.label[term], rows.partner[term]):
                if label != NONE:
                    blocked[label] |= taking
                    loss[label] += np.inf if leaving else 0.0
