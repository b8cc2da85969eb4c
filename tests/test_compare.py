import sys
from types import ModuleType, SimpleNamespace

import pytest

from mapopt import problems
from mapopt.compare import Entry, compare
from mapopt.highs import highs


@pytest.mark.parametrize(
    ("own", "baseline", "expected"),
    [
        ("proved", "proved", ("=", 4)),
        ("proved", "time_limit", (">", 4)),
        ("stalled", "proved", ("<", 4)),
        ("time_limit", "time_limit", (None, None)),
    ],
)
def test_a_speedup_says_which_sides_proved(own, baseline, expected):
    entry = Entry(
        SimpleNamespace(method="auto", stop_reason=own, seconds=2),
        SimpleNamespace(method="highs", stop_reason=baseline, seconds=9, highs_seconds=8),
    )
    assert (entry.relation, entry.speedup) == expected


def test_a_run_that_imports_is_made_again(monkeypatch):
    model, calls = problems.random_knapsack(5), []
    compare(model, ["highs"])

    def importing(goal):
        monkeypatch.setitem(sys.modules, "a_late_import", ModuleType("a_late_import"))
        calls.append(highs(goal))

    monkeypatch.setattr("mapopt.highs.highs", importing)
    assert compare(model, ["highs"])["highs"].result.status == "optimal"
    assert len(calls) == 2
    compare(model, ["highs"])
    assert len(calls) == 3
