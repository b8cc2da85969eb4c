import numpy as np
import pytest

from mapopt.factors.rows import NO_ROWS
from mapopt.primal.general import GeneralWalker
from mapopt.primal.steps import TABU
from tests.models import random_graph


@pytest.mark.parametrize("seed", range(150))
def test_kept_move_costs_match_the_graph_all_along_a_walk(seed):
    graph = random_graph(seed)
    if graph.constant == np.inf or graph.kinds == {"choices"}:  # those lose their useless options
        graph = random_graph(seed, ["terms", "rows"])
    walker, rowless = GeneralWalker(graph, np.random.default_rng(seed)), graph._replace(rows=NO_ROWS)
    walker._place(walker.first_labels())
    (trail, costs, loads, *_), sides = walker._state, walker._layout.sides
    for _ in range(8):
        walker._finish(walker._rounds(TABU, walker._free, 3, rest=4, rate=1.1))
        labels, strain = trail.current, walker.now["strain"]
        use = graph.rows.use(graph.nodes.chosen(labels))
        assert loads.excess == pytest.approx(sides.sign * use[sides.row] - sides.limit, abs=1e-9)
        for new in np.flatnonzero(graph.nodes.cost < np.inf):
            other, old = labels.copy(), labels[graph.nodes.owner[new]]
            other[graph.nodes.owner[new]] = new
            allowed = strain + costs.strain[new] - costs.strain[old] == 0
            assert allowed == (rowless._replace(constant=0).cost(other) < np.inf)
            if allowed and strain == 0 and graph.constant < np.inf:
                change = rowless.cost(other) - rowless.cost(labels)
                assert costs.field[new] - costs.field[old] == pytest.approx(change, abs=1e-9)
