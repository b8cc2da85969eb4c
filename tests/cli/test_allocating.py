import csv
import json
from pathlib import Path

import pytest

SITES = "problems/depots.csv problems/customers.csv"
NETWORK = "problems/levels.csv problems/uses.csv problems/resources.csv"


def rows(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("line", "heading", "count"),
    [
        (f"p-median {SITES} -p 3", "depot", 3),
        ("generalized-assignment problems/agents.csv problems/options.csv", "job", 12),
        (f"resource-allocation {NETWORK}", "activity", 4),
        ("portfolio problems/returns.csv --assets 3 --lots 10", "asset", 3),
        ("wind-farm problems/wind-rose.txt --grid 3 --turbines 4", "cell", 4),
    ],
)
def test_a_command_proves_its_sample_and_saves_a_table_and_a_picture(run, line, heading, count):
    assert json.loads(run(f"{line} --json -o out.csv -o out.svg").out)["status"] == "optimal"
    assert len({row[heading] for row in rows("out.csv")}) == count
    assert "<svg" in Path("out.svg").read_text()


def test_no_depot_serves_more_than_its_capacity(run):
    assert run(f"capacitated-facility-location {SITES} --capacity 300 -o out.csv").status == 0
    served = rows("out.csv")
    loads = [sum(float(row["demand"]) for row in served if row["depot"] == each["depot"]) for each in served]
    assert 250 < max(loads) <= 300


def test_options_overrule_a_files_capacity_and_number_of_medians(run):
    Path("cap").write_text("2 2\ncapacity 1\ncapacity 2\n3\n1 1\n3\n1 1\n")
    Path("pmed").write_text("3 2 1\n1 2 4\n2 3 5\n")
    lines = "capacitated-facility-location cap --capacity 3", "p-median pmed -p 2"
    assert [json.loads(run(f"{line} --json").out)["objective"] for line in lines] == [5, 4]


def test_a_frontier_rises_in_return_and_in_risk(run):
    done = run("frontier problems/returns.csv --assets 2 --lots 10 --points 4 -o out.csv --plot out.svg")
    assert (done.status, done.out.count("optimal")) == (0, 4)
    for name in "return", "variance":
        values = [float(row[name]) for row in rows("out.csv")]
        assert values == sorted(values)
        assert values[0] < values[-1]
    assert "<svg" in Path("out.svg").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"p-median {SITES}", "tables need -p"),
        (f"capacitated-facility-location {SITES}", "there is no column 'capacity'"),
        (f"capacitated-facility-location {SITES} --capacity 5", "above all capacity"),
        (
            "generalized-assignment problems/agents.csv twice.csv",
            "row 3: this job and agent are already in row 2",
        ),
        ("resource-allocation problems/levels.csv problems/uses.csv", "a table of resources"),
        (
            "resource-allocation problems/levels.csv one.csv problems/resources.csv",
            "row 6: 'activity' is 'Voice'",
        ),
        ("portfolio problems/returns.csv --target-return 1", "above the greatest possible"),
        ("wind-farm --directions 1 --turbines 30 --spacing 500", "do not fit 500 m apart"),
        ("wind-farm", "give the file of a wind rose"),
    ],
)
def test_bad_input_gets_its_cause_and_status_2(run, line, cause):
    Path("twice.csv").write_text("job,agent,cost,use\nA,Mill,1,1\nA,Mill,2,1\n")
    Path("one.csv").write_text("activity,resource,use\nVideo,West,1\n")
    done = run(line)
    assert done.status == 2
    assert cause in done.err
