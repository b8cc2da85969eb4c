"""Marginals: each method's error and time, a sweep against MPLP's, peak memory, and a race with pgmpy."""

import argparse
import math
import multiprocessing
import resource
import signal
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

import mapopt
from benchmarks.answers import table
from benchmarks.sweeps import dual_of
from mapopt import problems
from mapopt.inference.field import Field, live_graph
from mapopt.inference.messages import Rule
from mapopt.inference.propagation import messages_of

METHODS = "exact", "bp", "bethe", "trw", "mean-field", "tap"
ACCURACY = 1e-5  # of a probability, and relative of log Z: the files have six digits
PEER_MEMORY = 8 << 30
MODELS: dict[str, Callable[[], mapopt.Model]] = {
    "Ising grid, 100 x 100": lambda: problems.ising_grid(100),
    "Ising grid, 1,000 x 1,000": lambda: problems.ising_grid(1000, coupling=0.5),
    "Potts grid, 100 x 100, 4 labels": lambda: problems.potts_grid(100),
    "Potts grid, 100 x 100, 16 labels": lambda: problems.potts_grid(100, labels=16),
    "Dense, 40 variables, 40 labels": lambda: problems.dense_random(40, labels=40),
}
SMALL_MODELS: dict[str, Callable[[], mapopt.Model]] = {  # pgmpy finishes few of the public files
    "Ising grid, 5 x 5": lambda: problems.ising_grid(5),
    "Ising grid, 10 x 10": lambda: problems.ising_grid(10),
    "Potts grid, 6 x 6, 4 labels": lambda: problems.potts_grid(6),
    "Dense, 10 variables, 4 labels": lambda: problems.dense_random(10),
}


def read(path: Path) -> mapopt.Model:
    evidence = Path(f"{path}.evid")
    return mapopt.read(path, evidence=evidence if evidence.exists() else None)


def files(paths: list[Path]) -> dict[str, Callable[[], mapopt.Model]]:
    return {path.stem: partial(read, path) for path in paths}


def published(path: Path, model: mapopt.Model) -> tuple[np.ndarray, float]:
    """The probability of each label, and the natural log Z."""
    numbers = np.array(Path(f"{path}.MAR").read_text().split()[2:], float)
    log_z = float(Path(f"{path}.PR").read_text().split()[1]) * math.log(10)
    return np.delete(numbers, model.start[:-1] + np.arange(model.variable_count)), log_z


def accuracy(paths: list[Path]) -> bool:
    """Returns whether exact matches the files, and the two bounds enclose it."""
    rows, sound = [], True
    for path in paths:
        model = read(path)
        truth, log_z = published(path, model)
        results = {method: mapopt.marginals(model, method) for method in METHODS}
        exact, cells = results["exact"], []
        sound &= np.abs(exact.probabilities - truth).max() <= ACCURACY
        sound &= abs(exact.log_z - log_z) <= ACCURACY * abs(log_z)
        sound &= results["mean-field"].log_z <= exact.log_z <= results["trw"].log_z
        for result in results.values():
            error, mark = np.abs(result.probabilities - truth).mean(), "" if result.converged else " *"
            cells.append(f"{error:.2g} / {result.log_z - log_z:+.3g} / {1000 * result.seconds:.0f}{mark}")
        rows.append([path.stem, f"{log_z:.1f}", *cells])
    print("Mean error of a probability / error of log Z / milliseconds. * did not converge.\n")
    print(table(["File", "log Z", *METHODS], rows))
    print(f"\nExact matches every file to {ACCURACY:g}, and mean field <= log Z <= TRW: {bool(sound)}\n")
    return bool(sound)


def microseconds(call: Callable[[], object]) -> float:
    return 1e6 * min(timeit.repeat(call, timer=time.process_time, number=4, repeat=5)) / 4


def sweeps(paths: list[Path]) -> None:
    rows = []
    for name, build in (MODELS | files(paths)).items():
        model = build()
        messages, dual = messages_of(Field.of(live_graph(model)[0])), dual_of(model)
        own, mplp = microseconds(partial(messages.sweep, Rule())), microseconds(dual.sweep)
        rows.append([name, f"{mplp:,.0f}", f"{own:,.0f}", f"{own / mplp:.1f}"])
    print(table(["Model", "MPLP sweep, µs", "BP sweep, µs", "Ratio"], rows) + "\n")


def on_large_grid(method: str) -> list[object]:
    result = mapopt.marginals(MODELS["Ising grid, 1,000 x 1,000"](), method)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return [method, result.method, result.converged, result.sweeps, f"{result.seconds:.1f}", f"{peak:.2f}"]


def memory(methods: list[str]) -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [pool.submit(on_large_grid, method).result() for method in methods]
    print(table(["Million variables", "Ran", "Converged", "Sweeps", "Seconds", "Peak GB"], rows) + "\n")


def pgmpy_networks(field: Field) -> list[Any]:
    """One for each connected piece, as its junction tree needs, with tables scaled against overflow."""
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.models import DiscreteMarkovNetwork

    nodes, factors, (order, piece) = field.nodes, field.factors(), field.breadth_first()
    piece_of, networks = piece[order.argsort()], {each: DiscreteMarkovNetwork() for each in piece}
    tables = [([each], cost) for each, cost in enumerate(np.split(nodes.cost, nodes.start[1:-1]))]
    for scope, offset in zip(np.split(factors.scope, factors.start[1:-1]), factors.offset, strict=True):
        tables.append((scope, factors.values[offset : offset + nodes.sizes[scope].prod()]))
    for scope, cost in tables:
        network, names = networks[piece_of[scope[0]]], [f"x{each}" for each in scope]
        network.add_nodes_from(names)
        network.add_edges_from(combinations(names, 2))
        network.add_factors(DiscreteFactor(names, nodes.sizes[scope], np.exp(cost.min() - cost)))
    return list(networks.values())


def pgmpy_marginals(network: Any, calibrating: bool) -> dict[str, Any]:
    """By its junction tree, or by one elimination for each variable."""
    from pgmpy.inference import BeliefPropagation, VariableElimination

    if calibrating and len(network) > 1:
        (engine := BeliefPropagation(network)).calibrate()
        home = {name: belief for clique, belief in engine.get_clique_beliefs().items() for name in clique}
        return {
            name: belief.marginalize(set(belief.variables) - {name}, False) for name, belief in home.items()
        }
    engine = VariableElimination(network)
    return {name: engine.query([name], show_progress=False) for name in network}


def time_pgmpy(model: mapopt.Model, calibrating: bool, truth: np.ndarray, limit: float) -> float | str:
    """Its seconds, or why there are none. It gets the evidence folded in, and its input built, for free."""
    resource.setrlimit(resource.RLIMIT_AS, (PEER_MEMORY, PEER_MEMORY))
    graph, label, _ = live_graph(model)
    networks, found, started = pgmpy_networks(Field.of(graph)), {}, time.process_time()
    signal.setitimer(signal.ITIMER_PROF, limit)  # which ends the process, even within numpy
    try:
        for network in networks:
            found |= pgmpy_marginals(network, calibrating)
    except (MemoryError, ValueError) as error:
        return "memory" if isinstance(error, MemoryError) else "error"
    seconds = time.process_time() - started
    signal.setitimer(signal.ITIMER_PROF, 0)
    weights = [found[f"x{each}"].values for each in range(graph.variable_count)]
    chances = np.concatenate([each / each.sum() for each in weights])
    return seconds if np.abs(chances - truth[label]).max() <= ACCURACY else "wrong"


def race(paths: list[Path], limit: float) -> None:
    import pgmpy.inference  # noqa: F401  (once, before the forks)

    rows = []
    for name, build in (SMALL_MODELS | files(paths)).items():
        model, peer = build(), []
        result = min((mapopt.marginals(model, "exact") for _ in range(2)), key=lambda each: each.seconds)
        for calibrating in True, False:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                try:
                    peer.append(
                        pool.submit(time_pgmpy, model, calibrating, result.probabilities, limit).result()
                    )
                except BrokenProcessPool:
                    peer.append(f"over {limit:g}")
        best = min((each for each in peer if isinstance(each, float)), default=None)
        cells = [each if isinstance(each, str) else f"{each:.3f}" for each in peer]
        rows.append([name, f"{result.seconds:.4f}", *cells, f"{best / result.seconds:.0f}" if best else "-"])
    header = ["Seconds for all marginals", "exact", "pgmpy, junction tree", "pgmpy, elimination", "Speed-up"]
    print(table(header, rows) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.marginals", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="has .uai files, each with its .MAR and .PR")
    add("parts", nargs="*", default=["accuracy"], help="any of accuracy, sweeps, memory and pgmpy")
    add("--limit", type=float, default=30.0, help="CPU seconds for each run of pgmpy")
    add("--methods", default="auto,bp,trw", help="whose memory to measure")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {"accuracy", "sweeps", "memory", "pgmpy"}:
        parser.error(f"there is no part {unknown.pop()}")
    paths = sorted(path.with_suffix("") for path in arguments.folder.glob("*.MAR"))
    if not paths:
        parser.error(f"{arguments.folder} has no .MAR files")
    if "memory" in arguments.parts:  # first, since a child starts with the peak of its parent
        memory(arguments.methods.split(","))
    if "sweeps" in arguments.parts:
        sweeps(paths)
    if "pgmpy" in arguments.parts:
        race(paths, arguments.limit)
    if "accuracy" in arguments.parts and not accuracy(paths):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
