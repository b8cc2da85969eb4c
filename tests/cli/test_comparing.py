import csv
import json
import shutil

import pytest

LINE = "compare problems/grid.uai --methods highs-lp,highs"


def test_the_table_marks_a_side_without_a_proof_and_keeps_names_as_text(run, root):
    shutil.copy(root / "problems/grid.uai", "[red]grid.uai")
    header, relaxed, exact, *_, legend = run(
        "compare [red]grid.uai --methods highs-lp,highs"
    ).out.splitlines()
    assert header.split()[-1] == "speed-up"
    assert relaxed.split()[-1].startswith("<")
    assert exact.split()[:3] == ["[red]grid.uai", "highs", "optimal"]
    assert "did not prove" in legend


def test_csv_and_json_hold_the_same_records(run):
    records = json.loads(run(f"{LINE} --json").out)["results"]
    rows = list(csv.DictReader(run(f"{LINE} --csv").out.splitlines()))
    assert [list(record) for record in records] == [list(row) for row in rows]
    assert [record["bound"] for record in records] == pytest.approx([float(row["bound"]) for row in rows])
    assert records[0]["speedup"] == records[1]["seconds"] / records[0]["seconds"]


def test_ctrl_c_keeps_the_rows_so_far(run, monkeypatch):
    def interrupt(goal):
        raise KeyboardInterrupt

    monkeypatch.setattr("mapopt.highs.highs", interrupt)
    done = run(f"{LINE} problems/budget.opb --json")
    assert done.status == 130
    assert [record["stop_reason"] for record in json.loads(done.out)["results"]] == ["stalled", "interrupted"]
