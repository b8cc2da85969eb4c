import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import mapopt
from mapopt import InputError, problems, tables
from mapopt.tables.matching import first_equal

PATH = [("NA", "to"), ("to", "Orléans"), ("Orléans", "=x")]


def edges_of(graph):
    return {frozenset(graph.nodes[end] for end in edge) for edge in graph.edges.tolist()}


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="g.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return saved


@pytest.mark.parametrize("header", ["source,target\n", "Edges\n\nNode_1,Node_2\n", "# u,v\n", ""])
def test_a_list_of_edges_loses_no_row_with_or_without_headings(saved, header):
    graph = tables.read_graph(saved(header + "NA,to\nto,Orléans\nOrle\u0301ans,=x\n"))
    assert (edges_of(graph), len(graph.nodes)) == (set(map(frozenset, PATH)), 4)


def test_whole_numbers_stay_numbers_unless_their_spelling_would_be_lost(saved):
    assert edges_of(tables.read_graph(saved("1,2\n30.0,-4"))) == {frozenset([1, 2]), frozenset([30, -4])}
    assert set(tables.read_graph(saved("from,to\n7,007\n")).nodes) == {"7", "007"}
    assert len(tables.read_graph({"a": [1.0, 2.5], "b": [2, 1]}).nodes) == 3


def test_a_table_of_nodes_gives_weights_and_lone_nodes():
    nodes = {"id": ["=x", "NA", "Orléans", "to", "lone"], "Weight": [1, 2, 3, 9, 4]}
    graph = tables.read_graph(pd.DataFrame(PATH), nodes)
    chosen = [
        mapopt.solve(problem(graph), "highs").solution["selected"]
        for problem in (problems.independent_set, problems.clique, problems.vertex_cover)
    ]
    assert chosen == [["=x", "to", "lone"], ["Orléans", "to"], ["NA", "Orléans"]]


@pytest.mark.parametrize(("suffix", "write"), [("graphml", nx.write_graphml), ("gml", nx.write_gml)])
def test_graphml_and_gml_keep_names_and_weights(tmp_path, suffix, write):
    graph, path = nx.DiGraph(PATH), tmp_path / f"g.{suffix}"
    nx.set_node_attributes(graph, {"to": 2.5}, "Weight")
    nx.set_node_attributes(graph, 7, "size")
    write(graph, path)
    for read in tables.read_graph(path), mapopt.read(path, "vertex-cover").graph:
        assert (edges_of(read), read.weights.tolist()) == (set(map(frozenset, PATH)), [1, 2.5, 1, 1])
    assert tables.read_graph(path, weight="size").weights.tolist() == [7] * 4
    with pytest.raises(InputError, match="no node has a 'sise'"):
        tables.read_graph(path, weight="sise")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=f"g.{suffix}: this is not valid"):
        tables.read_graph(path)


def test_gml_may_lack_labels_and_repeat_edges(saved):
    edge = "edge [ source 4 target 5 ]"
    path = saved(f'Creator "é"\ngraph\n[ node [ id 4 ] node [ id 5 ] {edge} {edge} ]', "g.gml")
    assert edges_of(tables.read_graph(path)) == {frozenset([4, 5])}


def test_what_may_be_a_slip_is_noted(saved):
    weights, twins = tables.read_graph(saved("source,target,weight\na,b,1\nA,c,2")).notes
    assert ("each node weighs 1" in weights, twins) == (True, "'a' and 'A' are two nodes")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("boss,clerk\na,b", {}, "no two columns are headed source/target"),
        ("boss,clerk\na,b", {"ends": ["boss", "clark"]}, "no column 'clark'"),
        ("source,target\na,b\nc,", {}, "row 3: 'target' is empty"),
        ("1,2\n3,\n", {}, "row 2: 'target' is empty"),
        ("source,target\na,b", {"nodes": {"name": ["a"]}}, "row 2: there is no 'b' in the nodes"),
        ("source,target\na,b", {"weight": "size"}, "need a table of nodes"),
    ],
)
def test_a_bad_list_of_edges_is_refused(saved, text, options, cause):
    with pytest.raises(InputError, match=cause):
        tables.read_graph(saved(text), **options)


@pytest.mark.parametrize("colliding", [False, True])
def test_equal_cells_are_found_even_where_hashes_collide(monkeypatch, colliding):
    if colliding:
        monkeypatch.setattr(pl.Series, "hash", lambda cells, seed: pl.Series(np.zeros(len(cells), np.uint64)))
    cells = np.random.default_rng(0).integers(20, size=200).astype(str).tolist()
    assert first_equal(pl.Series(cells)).tolist() == list(map(cells.index, cells))
