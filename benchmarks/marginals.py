"""Marginals: each method's error and time, a sweep against MPLP's, peak memory, and a race with pgmpy."""

import argparse
import math
import multiprocessing
import resource
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import combinations
from multiprocessing.connection import Connection
from pathlib import Path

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


def read(path: Path) -> mapopt.Model:
    evidence = Path(f"{path}.evid")
    return mapopt.read(path, evidence=evidence if evidence.exists() else None)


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
    for name, build in (MODELS | {path.stem: lambda path=path: read(path) for path in paths}).items():
        model = build()
        messages, dual = messages_of(Field.of(live_graph(model)[0])), dual_of(model)
        own, mplp = microseconds(lambda: messages.sweep(Rule())), microseconds(dual.sweep)  # noqa: B023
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


def pgmpy_marginals(model: mapopt.Model, calibrating: bool, pipe: Connection) -> None:
    """By its junction tree, or by one elimination a variable. It gets the evidence folded in, for free."""
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.inference import BeliefPropagation, VariableElimination
    from pgmpy.models import DiscreteMarkovNetwork

    resource.setrlimit(resource.RLIMIT_AS, (PEER_MEMORY, PEER_MEMORY))
    graph, label, certain = live_graph(model)
    field, network = Field.of(graph), DiscreteMarkovNetwork()
    nodes, factors, names = field.nodes, field.factors(), [f"x{each}" for each in range(graph.variable_count)]
    tables = [([each], cost) for each, cost in enumerate(np.split(nodes.cost, nodes.start[1:-1]))]
    for scope, offset in zip(np.split(factors.scope, factors.start[1:-1]), factors.offset, strict=True):
        tables.append((scope, factors.values[offset : offset + nodes.sizes[scope].prod()]))
    network.add_nodes_from(names)
    for scope, cost in tables:
        variables = [names[each] for each in scope]
        network.add_edges_from(combinations(variables, 2))
        network.add_factors(DiscreteFactor(variables, nodes.sizes[scope], np.exp(cost.min() - cost)))
    pipe.send("built")
    started = time.process_time()
    with suppress(Exception), np.errstate(all="ignore"):
        engine = BeliefPropagation(network) if calibrating else VariableElimination(network)
        if calibrating:
            engine.calibrate()
            home = {name: belief for clique, belief in engine.get_clique_beliefs().items() for name in clique}
            found = [home[name].marginalize(set(home[name].variables) - {name}, False) for name in names]
        else:
            found = [engine.query([name], show_progress=False) for name in names]
        chances = np.zeros(model.label_count)
        chances[certain], chances[label] = (
            1,
            np.concatenate([each.values / each.values.sum() for each in found]),
        )
        pipe.send((time.process_time() - started, chances))


def pgmpy_seconds(model: mapopt.Model, calibrating: bool, truth: np.ndarray, limit: float) -> float:
    """Infinite unless it gets the right answer within the limit."""
    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=pgmpy_marginals, args=(model, calibrating, there)
    )
    process.start()
    there.close()
    try:
        here.recv()
        with suppress(EOFError):
            if here.poll(limit):
                seconds, chances = here.recv()
                return seconds if np.abs(chances - truth).max() <= ACCURACY else math.inf
        return math.inf
    finally:
        process.kill()
        process.join()


def race(paths: list[Path], limit: float) -> None:
    import pgmpy.inference  # noqa: F401  (once, before the forks)

    rows = []
    for path in paths:
        model = read(path)
        result, truth = mapopt.marginals(model, "exact"), published(path, model)[0]
        peer = [pgmpy_seconds(model, calibrating, truth, limit) for calibrating in (True, False)]
        cells = ["-" if each == math.inf else f"{each:.2f}" for each in peer]
        ratio = "-" if min(peer) == math.inf else f"{min(peer) / result.seconds:.0f}"
        rows.append([path.stem, f"{result.seconds:.3f}", *cells, ratio])
    print(f"Seconds for all the marginals. - is no right answer in {limit:g} s and 8 GB.\n")
    print(table(["File", "exact", "pgmpy, junction tree", "pgmpy, elimination", "Speed-up"], rows) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.marginals", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="has .uai files, each with its .MAR and .PR")
    add("parts", nargs="*", default=["accuracy"], help="any of accuracy, sweeps, memory and pgmpy")
    add("--limit", type=float, default=60.0, help="seconds for each run of pgmpy")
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
