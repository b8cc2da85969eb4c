from xml.etree import ElementTree

import mapopt
from mapopt import tables

NAMES = ["$5 <b>", "=Lyon\x1b[2J", "c"]


def projects(limit):
    return tables.knapsack({"name": NAMES, "value": [3, 4, 5], "<i>": [2, 3, 4]}, {"<i>": limit})


def test_the_summary_has_the_answer_its_constraints_and_its_alternatives():
    lines = [" ".join(line.split()) for line in str(mapopt.solve(projects(6), k_best=2)).splitlines()]
    assert lines[:4] == ["status optimal", "objective 8 (max)", "bound 8", "gap 0%"]
    assert "selected $5 <b>, c" in lines
    assert "<i> 6 <= 6 0 1.25" in lines
    assert lines[-1] == r"2 7 optimal +=Lyon\x1b[2J, -c"


def test_a_notebook_gets_names_as_text():
    page = ElementTree.fromstring(mapopt.solve(projects(5), "highs")._repr_html_())
    assert {element.tag for element in page.iter()} == {"div", "table", "tr", "th", "td", "span"}
    assert "selected$5 <b>, =Lyon" in "".join(page.itertext())


def test_an_infeasible_result_names_its_conflict():
    assert "<i>" in str(mapopt.solve(projects(-1), "highs")).partition("conflict")[2]


def test_a_long_solution_is_cut_and_wrapped():
    model = tables.knapsack({"name": [f"item {at}" for at in range(500)], "value": [1] * 500}, {"value": 500})
    text = str(mapopt.solve(model, "highs"))
    assert "item 39, ... (500 in all)" in text.replace("\n", "").replace(" " * 11, " ")
    assert max(map(len, text.splitlines())) <= 100
