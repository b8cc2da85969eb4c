"""Consensus: the worst agent's distance from the centralised posterior, and the semidefinite bound."""

import argparse
import time
from typing import Any

import networkx as nx
import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

import mapopt
from benchmarks.answers import table

ACCURACY = 1e-6
HYPOTHESES = 4
STARTS = 20  # of the local search on the indefinite problem


def graphs(count: int) -> dict[str, nx.Graph]:
    side = round(count**0.5)
    if side * side != count:
        return {"path": nx.path_graph(count), "ring": nx.cycle_graph(count)}
    return {
        "random, degree 4": nx.random_regular_graph(4, count, seed=0),
        "grid": nx.grid_2d_graph(side, side),
        "ring": nx.cycle_graph(count),
    }


def row(name: str, graph: nx.Graph, **options: Any) -> tuple[list[object], float]:
    """Each agent's evidence is strong, but the total is not: a posterior near 0 or 1 would hide errors."""
    random = np.random.default_rng(len(graph))
    logs, prior = random.normal(0, 2, (len(graph), HYPOTHESES)), random.dirichlet([5] * HYPOTHESES)
    logs += random.normal(size=HYPOTHESES) / len(graph) - logs.mean(axis=0)
    started = time.process_time()
    result = mapopt.consensus(graph, np.exp(logs), prior, **options)
    seconds = time.process_time() - started
    error = np.abs(result.posteriors - softmax(np.log(prior) + logs.sum(axis=0))).max()
    cells = [f"{len(graph):,}", name, options["protocol"], f"{options.get('loss', 0):.0%}", f"{error:.0e}"]
    return [*cells, f"{result.rounds:,}", f"{result.messages.sum():,}", f"{seconds:.3f}"], error


def accuracy(counts: list[int]) -> bool:
    runs = []
    for count in counts:
        networks = graphs(count)
        runs += [row("any", networks["ring"], protocol=each) for each in ("coordinator", "subgradient")]
        for loss in (0, 0.2) if count <= 100 else (0,):
            runs += [row(name, graph, protocol="neighbours", loss=loss) for name, graph in networks.items()]
    header = ["Agents", "Graph", "Protocol", "Lost", "Error", "Rounds", "Messages", "CPU seconds"]
    print(table(header, (cells for cells, _ in runs)) + "\n")
    return all(error <= ACCURACY for _, error in runs)


def indefinite(seed: int) -> tuple[float, float, float, bool]:
    """The bound, the least free energy that local search finds, and that of the relaxation's belief."""
    random, graph, size = np.random.default_rng(seed), nx.cycle_graph(10), 2 + seed % 7
    logs, couplings = random.normal(size=(10, size)), random.normal(0, 6, (10, size, size))
    result = mapopt.consensus(graph, logs, None, np.exp(couplings), "mean-field", log=True)
    costs, matrix = np.log(size) - logs.sum(axis=0), -couplings.sum(axis=0)

    def energy(point: np.ndarray) -> float:
        belief = softmax(point)
        return costs @ belief + belief @ matrix @ belief + len(graph) * xlogy(belief, belief).sum()

    least = min(minimize(energy, start).fun for start in random.normal(0, 2, (STARTS, size)))
    return result.bound, least, result.free_energy, result.relaxed


def relaxation(count: int) -> bool:
    runs = np.array([indefinite(seed) for seed in range(count)])
    bound, least, reached, _ = runs[runs[:, 3] > 0].T
    below, above = (least - bound) / np.abs(least), (reached - least) / np.abs(least)
    print(f"The bound is below the best of {STARTS} local minima in {(below >= 0).sum()} of {len(below)}")
    print(f"indefinite problems, by {np.median(below):.2%} in the median and {below.max():.2%} at most.")
    print(f"The relaxation's belief is {np.median(above):.2%} above it in the median.")
    return bool((below >= 0).all())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.consensus", description=__doc__)
    parser.add_argument("--agents", type=int, nargs="+", default=[3, 100, 10_000])
    parser.add_argument("--problems", type=int, default=21, help="random mean-field problems")
    arguments = parser.parse_args()
    if not all([accuracy(arguments.agents), relaxation(arguments.problems)]):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
