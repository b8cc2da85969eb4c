import threading

import numpy as np
import pytest

from mapopt import problems, solve, watch
from mapopt.run import Run


@pytest.fixture(autouse=True)
def every_model_is_large(monkeypatch):
    monkeypatch.setattr(watch, "LARGE", 0)


def test_a_step_that_outlasts_the_limit_is_left_behind_and_changes_nothing():
    run, release, ended = (
        Run(problems.knapsack([1, 2], [1, 1], 1), 0.05),
        threading.Event(),
        threading.Event(),
    )

    def work():
        run.offer(np.array([1, 0], np.int32), -1)
        release.wait(30)
        run.offer(np.array([0, 1], np.int32), -2)
        run.raise_bound(-2)
        ended.set()

    watch.watched(run, work)
    assert not ended.is_set()
    release.set()
    assert ended.wait(30)
    result = run.result("test")
    assert (result.objective, result.bound, result.stop_reason) == (1, None, "time_limit")


def test_a_watched_solve_gives_the_same_answer(monkeypatch):
    model = problems.random_knapsack(30, rows=2)
    watched = solve(model, threads=1)
    monkeypatch.setattr(watch, "LARGE", np.inf)
    assert watched.status == "optimal"
    assert watched.solution == solve(model, threads=1).solution


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_what_a_callback_raises_reaches_the_caller_as_it_would_on_one_thread(error):
    def callback(point):
        if point.objective is not None and not raised:
            raised.append(point)
            raise error

    model, raised = problems.random_independent_set(300, density=0.1), []
    if error is KeyboardInterrupt:
        result = solve(model, callback=callback)
        assert (result.stop_reason, result.status) == ("interrupted", "feasible")
    else:
        with pytest.raises(error):
            solve(model, callback=callback)
