"""Solvers in processes of their own: warmed up, timed, and killed when far past the limit."""

import gc
import multiprocessing
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import mapopt
from benchmarks import answers
from benchmarks.answers import Answer
from benchmarks.instances import GENERATED, Instance, budget_row, generated
from benchmarks.peers import PEERS
from mapopt.formats import write_opb
from mapopt.jit import compile_seconds
from mapopt.model import TracePoint

PREPARING_SECONDS = 600  # for compiling kernels, or for building a peer's input
OVERRUN_SECONDS = 20  # a peer is killed this long after twice its limit
WARM_SECONDS = 1.0

Started = Callable[[], None]  # a task calls it when its solver's clock starts
Enough = Callable[[TracePoint], bool]


class WorkerError(Exception):
    """A task raised, crashed or was killed."""


class Worker:
    """A process that runs one task after another. It starts when needed, also after a failure."""

    def __init__(self) -> None:
        self._process: Any = None

    def call(self, task: Callable[..., Any], limit: float, *arguments: Any) -> Any:
        """Run ``task(started, limit, *arguments)``."""
        if self._process is None:
            self._pipe, far_end = multiprocessing.Pipe()
            self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=[far_end])
            self._process.start()
            far_end.close()
        self._pipe.send((task, limit, arguments))
        kind, value = self._receive(PREPARING_SECONDS + 2 * limit)
        if kind == "started":
            kind, value = self._receive(OVERRUN_SECONDS + 2 * limit)
        if kind == "error":
            raise WorkerError(value)
        return value

    def _receive(self, seconds: float) -> tuple[str, Any]:
        try:
            if self._pipe.poll(seconds):
                return self._pipe.recv()
            cause = "killed far past its limit"
        except (EOFError, OSError):
            cause = "its process crashed"
        self.close()
        return "error", cause

    def answer(
        self, solver: str, task: Callable[..., Answer], limit: float, instance: Instance, *rest: Any
    ) -> Answer:
        try:
            answer = self.call(task, limit, instance, *rest)
        except WorkerError as error:
            answer = Answer(note=f"failed: {error}")
        about = {name: getattr(instance, name) for name in ("suite", "reference", "kind")}
        return answer._replace(instance=instance.name, solver=solver, limit=limit, **about)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _serve(pipe: Connection) -> None:
    while True:
        task, limit, arguments = pipe.recv()
        try:
            pipe.send(("done", task(lambda: pipe.send(("started", None)), limit, *arguments)))
        except Exception as error:
            pipe.send(("error", f"{type(error).__name__}: {error}"))


def record(answer: Answer, output: Path | None) -> Answer:
    print(answer, file=sys.stderr, flush=True)
    if output:
        answers.append(output, answer)
    return answer


def _warming_model(suite: str) -> mapopt.Model:
    """A small model of the suite, from a seed that races are unlikely to use."""
    suite = next((name for name in GENERATED if suite.startswith(name)), "mrf")
    return next(instance for instance in generated(2**32) if instance.suite == suite).load()


@cache
def _warm(suite: str, method: str) -> None:
    mapopt.solve(_warming_model(suite), method, time_limit=WARM_SECONDS, threads=1)


def run_mapopt(
    started: Started,
    limit: float,
    instance: Instance,
    method: str,
    threads: int,
    enough: Enough | None = None,
) -> Answer:
    """From the file to the result, less the loading of kernels that the warm-up did not reach."""
    _warm(instance.suite, method)
    model = instance.load() if instance.path is None else None
    gc.collect()  # as for the peers: a full pass over the warm-up's garbage takes longer than many solves
    before = time.perf_counter() - compile_seconds()
    result = mapopt.solve(
        model or instance.load(), method, time_limit=limit, threads=threads, callback=enough
    )
    return Answer.of(result, time.perf_counter() - compile_seconds() - before)


def run_as_opb(
    started: Started, limit: float, instance: Instance, method: str, path: Path, seed: int
) -> Answer:
    """The same model from a shuffled OPB file."""
    model = instance.load()
    write_opb(model, path, seed)
    return run_mapopt(started, limit, Instance(instance.suite, "", "opb", path), method, 1)


def run_peer(started: Started, limit: float, instance: Instance, peer: str) -> Answer:
    PEERS[peer](_warming_model(instance.suite), WARM_SECONDS, lambda: None)
    model = instance.load()
    gc.collect()
    answer = PEERS[peer](model, limit, started)
    return answer._replace(solve_seconds=answer.seconds, proved=answer.proved and answer.seconds <= limit)


def with_budget(started: Started, limit: float, instance: Instance, method: str, seed: int) -> Instance:
    """The instance with a row that allows half of what the solution without it uses."""
    model = instance.load()
    variables, weights = budget_row(model, seed)
    assignment = mapopt.solve(model, method, time_limit=limit, threads=1).assignment
    if assignment is None:
        raise RuntimeError("there is no solution to take a budget from")
    capacity = max(int(weights @ assignment[variables.index]) // 2, int(weights.min()))
    name = f"{instance.name} budget={capacity} seed={seed}"
    return replace(
        instance, suite=f"{instance.suite}+budget", name=name, reference="", budget=(seed, capacity)
    )
