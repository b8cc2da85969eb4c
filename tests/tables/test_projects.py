from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import mapopt
from mapopt import InputError, problems, tables

ITEMS = {"Project": ["a", "b", "c"], "value": [3, 4, 5], "cost": [2, 3, 4], "area": ["x", "x", None]}


def worths(model):
    """The objective of every feasible assignment."""
    assignments = product(*map(range, np.diff(model.start)))
    return {each: value for each in assignments if (value := model.evaluate(each)) is not None}


@pytest.mark.parametrize("seed", range(12))
def test_the_model_says_what_the_tables_say(seed):
    random, names = np.random.default_rng(seed), list("abcde")
    value, cost, staff = random.integers(-2, 9, (3, 5))
    most = random.integers(0, 4, 5) if seed % 2 else np.ones(5, int)
    area, group = random.choice(["x", "y", None], 5), "exactly_one" if seed % 3 == 0 else "at_most_one"
    links = [
        (*random.permutation(pair), kind, random.integers(-5, 9) if kind == "synergy" else None)
        for pair in combinations(range(5), 2)
        if (kind := random.choice(["synergy", "conflict", "requires", None], p=[0.5, 0.1, 0.1, 0.3]))
    ]
    first, second, kinds, bonus = zip(*links, strict=True)
    model = tables.knapsack(
        {"name": names, "value": value, "cost": cost, "staff": staff, "most": most, "area": area},
        {"cost": 14, "staff": 12},
        pairs={"A": np.take(names, first), "B": np.take(names, second), "kind": kinds, "value": bonus},
        quantity="most" if seed % 2 else None,
        **{group: "area"},
    )
    expected = {}
    for counts in product(*(range(each + 1) for each in most)):
        on = np.array(counts) > 0
        sizes = {on[area == word].sum() for word in set(area) - {None}}
        kept = all(
            not on[i] or {"synergy": True, "conflict": not on[j], "requires": on[j]}[kind]
            for i, j, kind, _ in links
        )
        if kept and cost @ counts <= 14 and staff @ counts <= 12 and sizes <= {group == "exactly_one", 1}:
            expected[counts] = value @ counts + sum(gain or 0 for i, j, _, gain in links if on[i] and on[j])
    assert worths(model) == expected
    assert mapopt.solve(model, threads=1).objective == max(expected.values(), default=None)


def test_variables_constraints_and_the_answer_carry_the_users_names():
    pairs = {"first": ["c", "c"], "second": ["a", "a"], "relation": ["Requires", "needs"]}
    model = tables.knapsack(ITEMS, {"cost": 7}, pairs=pairs, at_most_one="area")
    assert list(model.constraint_names) == ["cost", "area x", "c requires a"]
    result = mapopt.solve(model, "highs")
    assert result.solution == {"selected": ["a", "c"]}
    assert model.table(result) == {"name": ["a", "c"], "quantity": [1, 1], "value": [3, 5], "cost": [2, 4]}
    model.add_constraint(model.x["a"] == 0)
    assert mapopt.solve(model, "highs").solution == {"selected": ["b"]}


def test_a_quantity_is_a_variable_that_counts():
    model = problems.knapsack([3, 4], [2, 3], 13, quantities=[5, 2])
    assert mapopt.solve(model, "highs").solution == {"selected": [0, 1], "quantities": {0: 5, 1: 1}}
    model.add_constraint(model.x[0] <= 2 * model.x[1] - 1)
    assert mapopt.solve(model, "highs").solution["quantities"] == {0: 3, 1: 2}


def test_rows_without_names_count_from_zero_or_keep_their_index():
    columns = {"value": [1, 9], "cost": [1, 1], "other": [5, 5]}
    for table, name in (columns, 1), (pd.DataFrame(columns, [7, 3]), 3), (columns | {"id": ["1", "2"]}, "2"):
        assert mapopt.solve(tables.knapsack(table, {"cost": 1}), "highs").solution == {"selected": [name]}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,d,conflict,", "row 2: there is no 'd' in the items"),
        ("a,a,conflict,", "row 2: 'a' is paired with itself"),
        ("a,b,likes,1", "row 2: 'relation' is 'likes', but must be synergy"),
        ("a,b,synergy,", "row 2: 'value' is empty"),
        ("a,b,conflict,4", "row 2: 'value' is '4', but must be empty"),
        ("a,b,synergy,1\nb,a,synergy,2", "row 3: this pair has another value in row 2"),
    ],
)
def test_a_bad_pair_is_refused_with_its_row(tmp_path, rows, cause):
    (tmp_path / "p.csv").write_text(f"first,second,relation,value\n{rows}")
    with pytest.raises(InputError, match=cause):
        tables.knapsack(ITEMS, {"cost": 7}, pairs=tmp_path / "p.csv")


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {"capacity": 7}, "must map headings"),
        ({}, {"capacity": {"staff": 1}}, "no column 'staff'; the columns are 'Project', 'value'"),
        ({"most": [1, 2.5, 1]}, {"quantity": "most"}, "row 1: 'most' is '2.5', but must be a whole number"),
        ({"area": ["x", "y", "X"]}, {"exactly_one": "area"}, "row 2: 'X' is nearly the group 'x'"),
        ({}, {"pairs": {"a": ["a"], "b": ["b"]}}, "no column 'relation' or 'value'"),
        ({}, {"pairs": {"a": ["a"], "b": ["b"], "how": ["conflict"], "value": [0]}}, "one of 'how'"),
    ],
)
def test_bad_items_and_options_are_refused(change, options, cause):
    with pytest.raises(InputError, match=cause):
        tables.knapsack(ITEMS | change, **{"capacity": {"cost": 7}} | options)
