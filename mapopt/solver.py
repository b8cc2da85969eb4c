"""``solve``: check the options, run a method, and return its checked result."""

import math
import os
from collections.abc import Callable
from importlib import import_module
from numbers import Integral, Real

from mapopt.errors import InputError
from mapopt.goal import Goal
from mapopt.methods import METHODS
from mapopt.model import Model, Result
from mapopt.run import Callback, Run


def solve(
    model: Model,
    method: str = "auto",
    *,
    time_limit: float | None = None,
    gap: float = 0.0,
    threads: int | None = None,
    seed: int = 0,
    callback: Callback | None = None,
) -> Result:
    """Solve a model, and return the best solution and bound found. The model is not changed.

    ``time_limit`` is in seconds, not counting compilation. ``gap`` is a relative gap at which to stop.
    ``threads`` defaults to all cores. ``callback`` gets a ``TracePoint`` at each improvement and about
    ten times a second, and stops the solve by returning true. Ctrl-C also stops it with the best answer.
    """
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    module, name = METHODS[method].split(":")
    return run_method(
        model, method, getattr(import_module(module), name), time_limit, gap, threads, seed, callback
    )


def run_method(
    model: Model,
    name: str,
    method: Callable[[Goal], object],
    time_limit: float | None,
    gap: float,
    threads: int | None,
    seed: int,
    callback: Callback | None,
) -> Result:
    if not isinstance(model, Model):
        raise InputError(f"expected a Model, not {type(model).__name__}; mapopt.read makes one from a file")
    _require("time_limit", math.inf if time_limit is None else time_limit, Real, 0)
    _require("gap", gap, Real, 0)
    _require("threads", 1 if threads is None else threads, Integral, 1)
    _require("seed", seed, Integral, 0)
    run = Run(model, time_limit, gap, threads or _cores(), seed, callback)
    try:
        goal = Goal.of(run)
        if goal.graph.constant == math.inf:
            goal.exhaust()
        if not goal.solved and run.reason is None:
            method(goal)
    except KeyboardInterrupt:
        run.stop("interrupted")
    return run.result(name)


def _require(name: str, value: float, kind: type, least: int) -> None:
    if not (isinstance(value, kind) and value >= least):
        noun = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{name} must be {noun} of at least {least}, not {value!r}")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
