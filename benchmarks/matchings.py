"""Match seeded graphs of several kinds, beside networkx's blossom algorithm and HiGHS.

Exits with 1 unless every weight is proved, and equals networkx's.
"""

import argparse
import math
import sys
import time
from collections.abc import Iterator

import networkx as nx
import numpy as np

import mapopt
from benchmarks.answers import TOLERANCE, table
from mapopt import problems


def graphs(count: int, seed: int) -> Iterator[tuple[str, nx.Graph]]:
    rng = np.random.default_rng(seed)
    sparse = nx.fast_gnp_random_graph(count, 8 / count, seed)
    near = nx.random_geometric_graph(count, math.sqrt(3 / count), seed=seed)
    points = rng.random((count // 4 | 1, 2))
    kinds = {
        "random, weights to 1,000": (sparse, lambda one, other: int(rng.integers(1, 1001))),
        "random, weights within 1%": (sparse, lambda one, other: 100 + rng.random()),
        "geometric, unweighted": (near, lambda one, other: 1),
        "geometric, weights to 3": (near, lambda one, other: int(rng.integers(1, 4))),
        "odd cliques, unweighted": (
            nx.relaxed_caveman_graph(count // 11, 11, 0.01, seed),
            lambda one, other: 1,
        ),
        "complete, nearest first": (
            nx.complete_graph(len(points)),
            lambda one, other: 2 - math.dist(points[one], points[other]),
        ),
    }
    for name, (shape, weight) in kinds.items():
        graph = nx.Graph()
        graph.add_weighted_edges_from((*edge, weight(*edge)) for edge in shape.edges)
        yield name, graph


def _seconds(result: mapopt.Result) -> str:
    return f"{result.seconds:.3f}" if result.status == "optimal" else "not proved"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.matchings", description=__doc__)
    parser.add_argument("--nodes", type=int, default=501)
    parser.add_argument("--limit", type=float, default=10.0, help="seconds for each solve")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)

    mapopt.solve(problems.random_matching(41, density=0.3), threads=1)
    rows, equal = [], []
    for name, graph in graphs(options.nodes, options.seed):
        started = time.process_time()
        weight = math.fsum(graph.edges[edge]["weight"] for edge in nx.max_weight_matching(graph))
        seconds, problem = time.process_time() - started, problems.matching(graph)
        ours, highs = (
            mapopt.solve(problem, method, time_limit=options.limit, threads=1) for method in ("auto", "highs")
        )
        equal.append(
            ours.status == "optimal" and math.isclose(ours.objective or 0, weight, rel_tol=TOLERANCE)
        )
        times = _seconds(ours), f"{seconds:.3f}", _seconds(highs)
        rows.append([name, len(graph), len(graph.edges), "yes" if equal[-1] else "NO", *times])
    print(table(["Graph", "Nodes", "Edges", "Equal", "mapopt (s)", "networkx (s)", "HiGHS (s)"], rows))
    return int(not all(equal))


if __name__ == "__main__":
    sys.exit(main())
