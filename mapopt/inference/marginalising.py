"""``marginals``: check the options, run a method on the live part of a model, and restore the rest."""

import math
from dataclasses import replace

import numpy as np

from mapopt.errors import InputError, require
from mapopt.inference import propagation
from mapopt.inference.exact import GIGABYTE, cheap_plan, exact, fitting_plan, physical_memory
from mapopt.inference.field import IMPOSSIBLE, Estimate, Field, live_graph, too_long
from mapopt.inference.iteration import Options
from mapopt.inference.mean_field import mean_field, tap
from mapopt.inference.methods import LOG_Z, METHODS
from mapopt.inference.result import Marginals
from mapopt.model import Model
from mapopt.run import Run

PLAIN = {"bp": propagation.bp, "max-product": propagation.max_product}  # these may circle for ever
CONVERGENT = {"mean-field": mean_field, "tap": tap, "bethe": propagation.bethe, "trw": propagation.trw}
PLAIN_SWEEPS, CONVERGENT_SWEEPS = 1000, 50_000


def marginals(
    model: Model,
    method: str = "auto",
    *,
    time_limit: float | None = None,
    schedule: str = "sequential",
    damping: float = 0.0,
    tolerance: float = 1e-7,
    max_sweeps: int | None = None,
    memory_limit: float = 8.0,
    seed: int = 0,
) -> Marginals:
    """The probability of each label, and ``log Z``, where a solution weighs ``exp(objective)``.

    In a model that minimises it weighs ``exp(-objective)``. ``auto`` is exact where that is cheap, and else
    tries bp and then bethe. ``schedule`` and ``damping``, the share of the old message in the new, are for bp
    and max-product. Sweeps end once no probability moves by about ``tolerance``. ``exact`` refuses a model
    that needs over ``memory_limit`` GB. At ``time_limit`` seconds or Ctrl-C, the result is what there is.
    """
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    usual = PLAIN_SWEEPS if method in PLAIN else CONVERGENT_SWEEPS
    options = Options(schedule, damping, tolerance, usual if max_sweeps is None else max_sweeps)
    if method not in PLAIN and (damping or schedule != "sequential"):
        raise InputError(f"damping and schedule are options of {' and '.join(PLAIN)}, not of {method}")
    memory = min(GIGABYTE * require("memory_limit", memory_limit, float, 0), physical_memory())
    if not isinstance(model, Model):
        raise InputError(f"marginals need a Model, not {type(model).__name__}; mapopt.read makes one")
    run = Run(Model(), time_limit, seed=seed)  # only a clock: a run of the model would keep a copy of it
    probabilities = log_z = None
    try:
        graph, label, certain = live_graph(model)
        if graph.constant == math.inf or not graph.variable_count:
            method = "exact" if method == "auto" else method
            estimate = IMPOSSIBLE if graph.constant == math.inf else Estimate(np.zeros(0), 0.0, True)
        elif field := Field.of(graph):
            method, estimate = _infer(field, method, options, memory, run)
        else:
            raise too_long(graph)
    except KeyboardInterrupt:
        run.stop("interrupted")
        estimate = Estimate()
    if estimate.marginals is not None:
        probabilities = np.zeros(model.label_count)
        probabilities[certain], probabilities[label] = 1.0, estimate.marginals
    if estimate is IMPOSSIBLE:
        log_z = -math.inf
    elif estimate.free_energy is not None and LOG_Z[method]:
        log_z = 0.0 - (estimate.free_energy + graph.constant)
    return Marginals(
        method=method,
        log_z=log_z,
        log_z_kind=None if log_z is None else "exact" if estimate is IMPOSSIBLE else LOG_Z[method],
        converged=estimate.converged,
        stop_reason=_reason(estimate, run),
        sweeps=run.sweeps,
        seconds=run.seconds(),
        compile_seconds=run.compile_seconds(),
        probabilities=probabilities,
        model=model.copy(),
    )


def _infer(field: Field, method: str, options: Options, memory: float, run: Run) -> tuple[str, Estimate]:
    """Also returns the method that gave the estimate."""
    if method == "exact":
        return method, exact(field, fitting_plan(field, memory, run), run)
    if method != "auto":
        return method, (PLAIN | CONVERGENT)[method](field, options, run)
    if (plan := cheap_plan(field, memory, run)) and (estimate := exact(field, plan, run)).converged:
        return "exact", estimate
    estimate = propagation.bp(
        field, replace(options, max_sweeps=min(options.max_sweeps, propagation.TRIAL)), run
    )
    if estimate.converged or run.stopped() or run.sweeps >= options.max_sweeps:
        return "bp", estimate
    return "bethe", propagation.bethe(
        field, replace(options, max_sweeps=options.max_sweeps - run.sweeps), run
    )


def _reason(estimate: Estimate, run: Run) -> str:
    if estimate is IMPOSSIBLE:
        return "infeasible"
    if run.reason == "interrupted" or not estimate.converged:
        return run.reason or "max_sweeps"
    return "converged"
