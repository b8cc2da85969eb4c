import lzma
from contextlib import closing

import pytest

from benchmarks import catalog, race, workers
from benchmarks.answers import read
from benchmarks.instances import generated, matching
from mapopt import solve


def folder_with(path, reference):
    (path / "items.xz").write_bytes(lzma.compress(b"3 5\n3 2\n4 3\n5 4\n"))
    header = "file,problem,index,sense,reference,kind,suite\n"
    (path / "catalog.csv").write_text(f"{header}items.xz,knapsack,,max,{reference},optimal,knapsack\n")
    return [str(path), "--method", "highs", "--output", str(path / "rows.csv")]


def test_a_race_fails_on_a_contradiction_and_so_does_its_report(tmp_path, capsys):
    assert race.main([*folder_with(tmp_path, 8), "--solvers", "mapopt"]) == 1
    printed = capsys.readouterr().out
    assert "rules out the published 8" in printed
    assert race.main(["--report", str(tmp_path / "rows.csv")]) == 1
    assert capsys.readouterr().out == printed


def test_the_catalog_counts_an_equal_answer(tmp_path, capsys):
    assert catalog.main(folder_with(tmp_path, 7)) == 0
    assert "| knapsack | 1 | 1 | 1 | 1 | 1 | 1 | 1 |" in capsys.readouterr().out


def test_a_budget_binds_and_survives_the_opb_file(tmp_path):
    options = ["--method", "highs", "--only", "set 40|location 20 ", "--output", str(tmp_path / "rows.csv")]
    assert race.main([*options, "--as-opb", "--budget"]) == 0
    rows = read(tmp_path / "rows.csv")
    assert [row.proved for row in rows] == [True] * 4
    assert [row.objective for row in rows[::2]] == [row.objective for row in rows[1::2]]
    for row, free in zip(rows[::2], matching(generated(0), options[3]), strict=True):
        assert row.loss(solve(free.load(), "highs").objective) > 0


def test_a_solver_far_past_its_limit_is_killed(monkeypatch):
    monkeypatch.setattr(workers, "PREPARING_SECONDS", 0)
    with closing(workers.Worker()) as worker, pytest.raises(workers.WorkerError, match="killed"):
        worker.call(workers.run_peer, 0.0, generated(0)[0], "highs")
