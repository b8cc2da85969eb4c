"""Many solves at once."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from mapopt.cluster import Workers
from mapopt.model import Model, Result
from mapopt.solver import solve


def solve_all(
    models: Iterable[Model], method: str = "auto", *, executor: Any = None, **options: Any
) -> list[Result]:
    """Solve each model with the options of ``solve``, and return the results in order.

    With an ``executor``, a Dask client or a ``concurrent.futures`` executor, each solve is one task, by
    default on one thread. Without one, Ctrl-C ends the list at the interrupted solve.
    """
    if executor is not None:
        calls = [partial(solve, model, method, **{"threads": 1, **options}) for model in models]
        return Workers(executor).together(calls) or []
    results = []
    for model in models:
        results.append(solve(model, method, **options))
        if results[-1].stop_reason == "interrupted":
            break
    return results
