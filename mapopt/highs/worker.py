"""One solve by HiGHS. It runs on a thread, or as a script in a process that can be killed.

As a script it must start quickly, so it imports nothing from mapopt, and takes and sends plain types.
A message is a kind and a value: ``started``; ``solution`` and ``bound`` as they improve; ``duals`` after
an LP; and last ``finished``, with ``optimal``, ``infeasible``, ``stopped`` or ``failed``.
"""

import math
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Send = Callable[[tuple[str, Any]], object]

BOUND_SECONDS = 0.01  # between two messages about the bound, which can rise at every node
FEASIBLE = 2  # HiGHS's status of a solution that can be read
OUTCOMES = {
    "kOptimal": "optimal",
    "kInfeasible": "infeasible",
    "kUnboundedOrInfeasible": "infeasible",  # every column is bounded
    "kObjectiveBound": "infeasible",
    "kTimeLimit": "stopped",
    "kInterrupt": "stopped",
}


def work(job: dict[str, Any], send: Send, cancelled: threading.Event) -> None:
    """Solve a job: the fields of a ``Program``, with ``options``, ``start`` and ``deadline``."""
    import highspy

    solver, integer = highspy.Highs(), job["integer"].any()
    for name, value in {"output_flag": False, **job["options"]}.items():
        check(solver.setOptionValue(name, value), f"the option {name}")
    check(_load(solver, job), "the model")
    if (start := job["start"]) is not None:
        check(solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start), "the start")
    _listen(solver, int(job["integer"].sum()), send, cancelled)
    check(solver.setOptionValue("time_limit", max(0.0, job["deadline"] - time.time())), "the time limit")
    send(("started", None))
    failed = solver.run().name == "kError"
    outcome = "failed" if failed else OUTCOMES.get(solver.getModelStatus().name, "failed")
    info, solution = solver.getInfo(), solver.getSolution()
    if not failed and info.primal_solution_status == FEASIBLE:
        send(("solution", np.array(solution.col_value)))
    if integer and outcome in ("optimal", "stopped") and info.valid and math.isfinite(info.mip_dual_bound):
        send(("bound", info.mip_dual_bound))
    if not integer and not failed and solution.dual_valid:
        send(("duals", np.array(solution.row_dual)))
    send(("finished", outcome))


def check(status: Any, what: str) -> None:
    if status.name != "kOk":
        raise RuntimeError(f"HiGHS did not accept {what}")


def _load(solver: Any, job: dict[str, Any]) -> Any:
    """Pass the matrix by columns, with one entry for each place."""
    columns, rows = len(job["cost"]), len(job["lower"])
    places, place = np.unique(job["column"] * np.int64(rows) + job["row"], return_inverse=True)
    weight = np.bincount(place, job["weight"], len(places)).astype(float)
    column, row = np.divmod(places[weight != 0], max(1, rows))
    start = np.searchsorted(column, np.arange(columns + 1))
    by_columns = minimise = 1
    return solver.passModel(
        *(columns, rows, len(row), by_columns, minimise, job["constant"]),
        *(job["cost"], np.zeros(columns), job["live"].astype(float), job["lower"], job["upper"]),
        *(start.astype(np.int32), row.astype(np.int32), weight[weight != 0], job["integer"].astype(np.int32)),
    )


def _listen(solver: Any, integers: int, send: Send, cancelled: threading.Event) -> None:
    bound, due = -math.inf, 0.0

    def poll(event: Any) -> None:
        if cancelled.is_set():
            event.interrupt()

    def progress(event: Any) -> None:
        nonlocal bound, due
        poll(event)
        if time.perf_counter() >= due and bound < event.data_out.mip_dual_bound < math.inf:
            bound, due = event.data_out.mip_dual_bound, time.perf_counter() + BOUND_SECONDS
            send(("bound", bound))

    def improve(event: Any) -> None:
        send(("solution", np.array(event.data_out.mip_solution[:integers])))

    if integers:
        solver.cbMipInterrupt.subscribe(progress)
        solver.cbMipImprovingSolution.subscribe(improve)


def _serve() -> None:
    """Read a job from standard input and write messages to standard output, until the input closes."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # anything that HiGHS prints must not end up among the messages
    job = pickle.load(sys.stdin.buffer)

    def send(message: tuple[str, Any]) -> None:
        pickle.dump(message, output)
        output.flush()

    def leave_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    work(job, send, threading.Event())


if __name__ == "__main__":
    _serve()
