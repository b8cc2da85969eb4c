import json
import math
from pathlib import Path

import pytest

RAIN = "BAYES 2 2 2 2 1 0 2 0 1 2 0.8 0.2 4 0.9 0.1 0 1"


@pytest.fixture(autouse=True)
def _files(run):
    Path("rain.uai").write_text(RAIN)
    Path("wet.evid").write_text("1 1 1")
    Path("odd.evid").write_text("2 0 1 1 0")


def test_evidence_gives_the_posterior_in_every_format(run):
    done = run("marginals rain.uai --evidence wet.evid --json -o a.MAR -o a.PR -o a.json")
    result = json.loads(done.out)
    assert (done.status, result["method"], result["converged"]) == (0, "exact", True)
    assert result["log_z"] == pytest.approx(math.log(0.28))
    assert result["marginals"] == [pytest.approx([2 / 7, 5 / 7]), [0, 1]]
    assert json.loads(Path("a.json").read_text()) == result
    assert Path("a.MAR").read_text() == "MAR\n2 2 0.285714285714 0.714285714286 2 0 1\n"
    title, value = Path("a.PR").read_text().split()
    assert (title, float(value)) == ("PR", pytest.approx(math.log10(0.28)))


def test_the_summary_says_what_log_z_is(run):
    out = run("marginals rain.uai --method trw").out
    assert "(upper bound)" in out
    assert "0: 0.720000  1: 0.280000" in out


def test_impossible_evidence_has_no_marginals(run):
    done = run("marginals rain.uai --evidence odd.evid --json")
    result = json.loads(done.out)
    assert (done.status, result["stop_reason"], result["marginals"], result["log_z"]) == (
        0,
        "infeasible",
        None,
        None,
    )
    assert "no assignment is allowed" in run("marginals rain.uai --evidence odd.evid").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o a.txt", ".MAR, .PR or .json"),
        ("--method max-product -o a.PR", "no log Z"),
        ("--method gibbs", "no method"),
        ("--method bp --damping 2", "less than 1"),
    ],
)
def test_bad_usage_is_refused_before_any_work(run, words, cause):
    done = run(f"marginals rain.uai {words}")
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
