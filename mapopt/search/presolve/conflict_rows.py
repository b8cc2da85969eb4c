"""Turn conflicts, implications and at-most-one rows into cliques, and drop the rows that cannot fail."""

from mapopt.factors.cliques import NO_CLIQUES, Cliques
from mapopt.factors.graph import Graph, Reduction
from mapopt.model.storage import join
from mapopt.search.presolve.shapes import AT_MOST_ONE, NOTHING, Shapes


def recognise_conflicts(graph: Graph) -> Reduction | None:
    if not graph.rows:
        return None
    shapes = Shapes.of(graph)
    said = shapes.upper + shapes.lower  # NOTHING is zero, so this is what the other limit says
    kept = (said != NOTHING) & (said != AT_MOST_ONE)
    if kept.all():
        return None
    found = Cliques(*shapes.lists(graph, said == AT_MOST_ONE, AT_MOST_ONE))
    cliques = join([block for block in (graph.cliques, found) if block], NO_CLIQUES)
    return Reduction(graph._replace(rows=graph.rows.select(kept), cliques=cliques), lambda labels: labels)
