import json
import zipfile
from datetime import date
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems
from mapopt.formats import archive
from mapopt.model.circuits import Circuit
from mapopt.model.variables import Variables
from tests.models import random_model

SAVED = Path(__file__).parent / "saved"
NAMES = [
    "a",
    7,
    (1, ("b", 2.5)),
    frozenset([3]),
    date(2020, 1, 2),
    Fraction(1, 3),
    b"\xff",
    None,
    "\udc80é",
    2**70,
]


@pytest.fixture
def again(tmp_path):
    def again(item, name="a.mapopt"):
        mapopt.save(item, tmp_path / name)
        return mapopt.load(tmp_path / name)

    return again


def edited(path, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    change(document := json.loads(members["mapopt.json"]))
    with zipfile.ZipFile(path, "w") as file:
        for name, data in (members | {"mapopt.json": json.dumps(document)}).items():
            file.writestr(name, data)
    return path


def same_content(one, other):
    np.testing.assert_equal(one.stated(), other.stated())
    assert (one.sense, one.naming(), one.constraint_names) == (
        other.sense,
        other.naming(),
        other.constraint_names,
    )


@pytest.mark.parametrize("name", problems.GENERATORS)
def test_every_problem_comes_back_with_its_words_and_additions(again, name):
    model = problems.GENERATORS[name](4)
    model.add_constraint(model.add_variable(("my", 1), [3, 5]) >= 4, "mine")
    result = mapopt.solve(model, time_limit=0.2, threads=1)
    loaded = again(result)
    for copy in loaded.model, again(model):
        same_content(copy, model)
        assert (type(copy), vars(copy).keys() <= vars(model).keys()) == (type(model), True)
        assert all(held.model is copy for held in vars(copy).values() if isinstance(held, Variables))
        np.testing.assert_equal(copy.decode(result.assignment), result.solution)
        assert copy.evaluate(result.assignment) == result.objective
    assert (loaded.to_dict(), loaded.trace) == (result.to_dict(), result.trace)


@pytest.mark.parametrize("seed", range(12))
def test_a_general_model_comes_back_exactly(again, seed):
    model = random_model(seed)
    same_content(again(model, "a.mapopt.gz" if seed % 2 else "a"), model)


def test_names_keep_their_types_and_take_new_constraints(again):
    model = again(problems.independent_set(nx.path_graph([name for name in NAMES if name is not None])))
    model.add_constraint(model.x[7] == 1)
    assert mapopt.solve(model, threads=1).solution["selected"][0] == 7
    general = mapopt.Model()
    general.add_variables([2, 3])
    general.add_binaries(NAMES)
    general.add_variable("listed", NAMES)
    assert repr(again(general).naming()) == repr(general.naming())


def test_a_circuit_stays_a_constraint(again):
    model = mapopt.Model()
    ends = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4)]
    model.add_lazy_constraints(Circuit.over(model.add_binaries(8), ends, 6))
    assert [again(model).evaluate(x) for x in ([1] * 6 + [0, 0], [0, 1, 1, 0, 1, 1, 1, 1])] == [None, 0]


class Roster(mapopt.Model):
    def __init__(self, people):
        super().__init__("max")
        self.on_duty = self.add_binaries(people)
        self.lead = self.add_variable("lead", people)
        self.count = self.on_duty.sum()


def test_a_class_of_the_users_own_needs_no_code(again):
    model = again(Roster(["Ann", "Bo"]))
    model.add_objective(2 * model.on_duty["Bo"] - model.count + model.lead["Bo"])
    assert mapopt.solve(model, threads=1).solution == {"assignment": {"Ann": 0, "Bo": 1, "lead": "Bo"}}
    with pytest.raises(InputError, match="cannot hold a object"):
        again(Roster([object()]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda problem: problem.update({"class": "os.system"}), "no class os.system"),
        (lambda problem: problem["attributes"].pop("x"), "IndependentSet now needs x"),
        (lambda problem: problem["attributes"]["graph"]["record"][1].pop("edges"), "edges"),
    ],
)
def test_a_class_that_has_changed_leaves_a_general_model(tmp_path, change, cause):
    model = problems.random_independent_set(5, density=0.5)
    mapopt.save(model, tmp_path / "a")
    with pytest.warns(UserWarning, match=f"general model.*{cause}"):
        copy = mapopt.load(edited(tmp_path / "a", lambda document: change(document["models"][0]["problem"])))
    same_content(copy, model)
    assert type(copy) is mapopt.Model


def test_a_class_may_move_and_a_file_cannot_replace_its_methods(tmp_path):
    def change(document):
        problem = document["models"][0]["problem"]
        problem["class"] = "mapopt.elsewhere.IndependentSet"
        problem["attributes"] |= {"decode": 1, "_terms": [], "variable_count": 9, "__class__": 2}
        problem["attributes"]["graph"]["record"][1]["dropped"] = {"unknown": 1}

    mapopt.save(model := problems.random_independent_set(3), tmp_path / "a")
    copy = mapopt.load(edited(tmp_path / "a", change))
    same_content(copy, model)
    assert copy.decode(np.array([1, 0, 0])) == {"selected": [1]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(version=archive.VERSION + 1), "reads up to version .*upgrade"),
        (lambda document: document["models"][0]["problem"]["attributes"].update(picture="os"), "picture"),
        (lambda document: document["root"]["record"][1].update(objective=1e9), "does not fit"),
    ],
)
def test_a_newer_or_altered_file_is_refused(tmp_path, change, message):
    mapopt.save(mapopt.solve(problems.random_knapsack(3), threads=1), tmp_path / "a")
    with pytest.raises(InputError, match=f"a: .*{message}"):
        mapopt.load(edited(tmp_path / "a", change))


def test_other_files_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr("a.uai", "MARKOV")
    for path, message in (tmp_path / "a.zip", "unpack it"), (__file__, "not a file from mapopt.save"):
        with pytest.raises(InputError, match=message):
            mapopt.load(path)
    with pytest.raises(InputError, match="a model or a result"):
        mapopt.save(tmp_path / "a", mapopt.Model())


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_the_files_of_every_version_still_load(version):
    result = mapopt.load(SAVED / f"v{version}-result.mapopt")
    assert (result.status, result.objective, result.solution["selected"]) == ("optimal", 7, ["a", ("c", 1)])
    assert result.model.decode(result.assignment)["selected"] == ["a", ("c", 1)]
    assert list(result.model.constraint_names) == ["without d"]
    model = mapopt.read(SAVED / f"v{version}-model.mapopt")
    assert mapopt.solve(model, threads=1).solution == {"assignment": {"a": 1, "b": 0, "colour": "green"}}
