"""``solve``: check the options, run a method, and return its checked result."""

import os
from dataclasses import replace

from mapopt.errors import InputError
from mapopt.goal import Goal
from mapopt.jit import load_module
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
    certificate: str | os.PathLike[str] | None = None,
) -> Result:
    """Solve a model, and return the best solution and bound found. The model is not changed.

    ``time_limit`` is in seconds, not counting compilation. ``gap`` is a relative gap at which to stop.
    ``threads`` defaults to all cores. ``callback`` gets a ``TracePoint`` at each improvement and about
    ten times a second, and stops the solve by returning true. Ctrl-C also stops it with the best answer.
    ``certificate`` is a file in which to prove the bound of mplp, lp or pursuit, for ``verify``.
    """
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    if certificate is not None:
        from mapopt.certificate.solving import check_request, solve_certified

        check_request(method, certificate)
    run = Run(model, time_limit, gap, _cores() if threads is None else threads, seed, callback)
    if certificate is not None:
        if model.lazy:
            raise InputError("a certificate cannot cover lazy constraints")
        return replace(solve_certified(run, method, certificate), model=model.copy())
    try:
        module, name = METHODS[method].split(":")
        function, goal = getattr(load_module(module), name), Goal.of(run)
        if model.lazy:
            load_module("mapopt.auto.lazy").solve_lazily(goal, method, function)
        elif not goal.solved:
            function(goal)
    except KeyboardInterrupt:
        run.stop("interrupted")
    return replace(run.result(method), model=model.copy())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
