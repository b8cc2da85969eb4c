import csv
import json
import os
from pathlib import Path

import pytest

PROJECTS = "knapsack problems/projects.csv --capacity cost=2000 --method highs"
DEPOTS = "facility-location problems/depots.csv problems/customers.csv --method highs"
CLASHES = "problems/clashes.csv --nodes problems/courses.csv --weight credits --method highs --json"


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_projects_come_back_by_name_and_as_a_table(run):
    done = run(
        f"{PROJECTS} --capacity staff=70 --pairs problems/pairs.csv --at-most-one area --json -o p.csv"
    )
    result = json.loads(done.out)
    assert (result["status"], result["objective"]) == ("optimal", 3160)
    assert [row["name"] for row in rows("p.csv")] == result["solution"]["selected"]
    assert sum(int(row["staff"]) for row in rows("p.csv")) == result["constraints"][1]["use"]


def test_depots_come_back_as_csv_geojson_and_a_map(run):
    result = json.loads(
        run(f"{DEPOTS} --open 3 --max-distance 450 --json -o p.csv -o p.geojson -o p.png").out
    )
    assert len(result["solution"]["open"]) == 3
    assert {row["customer"]: row["depot"] for row in rows("p.csv")} == result["solution"]["assignment"]
    assert max(float(row["distance"]) for row in rows("p.csv")) <= 450
    assert len(json.loads(Path("p.geojson").read_text())["features"]) == 10 + 2 * 32
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_a_cover_is_what_an_independent_set_leaves(run):
    kept, cover = (json.loads(run(f"{name} {CLASHES}").out) for name in ("independent-set", "vertex-cover"))
    assert (kept["objective"], cover["objective"], cover["sense"]) == (30, 63 - 30, "min")


def test_a_note_reaches_the_user_with_or_without_json(run):
    Path("g.csv").write_text("from,to,km\na,b,3")
    assert "note       each node weighs 1" in run("clique g.csv --method highs").out
    assert "note: each node weighs 1" in run("clique g.csv --method highs --json").err


def test_without_a_solution_the_result_is_printed_and_no_table_is_written(run):
    done = run(f"{DEPOTS} --max-distance 50 -o p.csv")
    assert (done.status, os.listdir()) == (0, [])
    assert "no depot can serve 'Amiens'" in done.out
    assert "no solution to write" in done.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("knapsack problems/projects.csv", "a table needs --capacity"),
        ("knapsack problems/knapsack.txt --pairs x.csv", "--pairs is for a table"),
        (f"{PROJECTS} --capacity 70", "as in cost=1500.5"),
        (f"{PROJECTS} --capacity cost=1", "two limits"),
        (f"{PROJECTS} --value profit", "no column 'profit'; the columns are 'name', 'value'"),
        (f"{PROJECTS} --index 1", "--index does not apply"),
        (f"{PROJECTS} -o p.geojson", "only as .json, .mapopt, .csv, .png"),
        (f"{PROJECTS} --pairs p.csv -o p.csv", "already reads"),
        (f"{PROJECTS} --pairs p.xlsx#pairs --trace p.xlsx", "already reads"),
        ("facility-location problems/depots.csv", "followed by a table of customers"),
        ("facility-location problems/facility-location.txt --rate 2", "--rate needs a table"),
        (f"{PROJECTS} -o p.lp", "mapopt convert writes the model"),
        (f"{PROJECTS} -o p.csv.gz", "cannot be saved as .gz"),
        ("compare problems/projects.csv --problem knapsack", "mapopt.tables.knapsack and the command"),
        (
            "max-cut problems/max-cut.txt --constraint 1+2<=1",
            "has no variable; one that is named by a number",
        ),
        ("solve problems/grid.uai -o p.png", "cannot be saved as .png"),
    ],
)
def test_bad_usage_is_refused_before_solving(run, line, cause):
    done = run(line)
    assert (done.status, done.out, os.listdir()) == (2, "", [])
    assert cause in done.err
