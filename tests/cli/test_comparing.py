import csv
import json
import shutil
from pathlib import Path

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


def test_evidence_applies_to_every_method(run):
    Path("m.uai").write_text("MARKOV 1 2 1 1 0 2 1 9")
    Path("m.evid").write_text("1 0 0")
    records = json.loads(run("compare m.uai --evidence m.evid --methods highs-lp,highs --json").out)[
        "results"
    ]
    assert [record["objective"] for record in records] == [0, 0]


def test_a_table_of_edges_is_compared_and_drawn_and_its_name_stays_text(run, root):
    shutil.copy(root / "problems/clashes.csv", "=g.csv")
    done = run("compare =g.csv --problem clique --methods highs --csv --plot t.svg --profile p.svg")
    assert done.out.splitlines()[1].startswith("'=g.csv,highs,optimal,3")
    assert "seconds to a proof" in Path("t.svg").read_text("utf-8")
    assert "quickest proof" in Path("p.svg").read_text("utf-8")
