import json
from pathlib import Path

import networkx as nx
import pytest

TRIANGLE = [("a", "b", 2.5), ("b", "c", 4), ("c", "a", -1)]


def answer(run, line):
    done = run(f"{line} --json --threads 1")
    assert done.status == 0, done.err
    return json.loads(done.out)


@pytest.mark.parametrize(
    ("header", "options"), [("Source,Target,Weight\n", ""), ("", ""), ("x,y,km\n", "--ends x,y --weight km")]
)
def test_a_table_of_edges_keeps_its_weights(run, header, options):
    Path("edges.csv").write_text(header + "".join("{},{},{}\n".format(*edge) for edge in TRIANGLE))
    result = answer(run, f"max-cut edges.csv {options}")
    assert result["objective"] == 6.5
    assert result["solution"]["selected"] in (["b"], ["a", "c"])
    assert answer(run, f"max-cut edges.csv {options} --sense min")["objective"] == 0


@pytest.mark.parametrize("kind", ["graphml", "gml"])
def test_a_marked_up_graph_keeps_its_weights(run, kind):
    graph = nx.Graph()
    graph.add_weighted_edges_from(TRIANGLE)
    getattr(nx, f"write_{kind}")(graph, f"a.{kind}")
    assert answer(run, f"max-cut a.{kind}")["objective"] == 6.5


def test_the_samples_are_proved_drawn_and_tabulated(run):
    cut = answer(run, "max-cut problems/max-cut.txt -o cut.svg -o cut.csv")
    assert cut["status"] == "optimal"
    assert "edges cut" in Path("cut.svg").read_text()
    selected = [int(row[:-2]) for row in Path("cut.csv").read_text().splitlines() if row.endswith(",1")]
    assert selected == cut["solution"]["selected"]
    low, high = (answer(run, f"qubo problems/qubo.txt{sense}") for sense in ("", " --sense max"))
    assert low["objective"] < 0 < high["objective"]
