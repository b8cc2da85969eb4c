import pytest

import mapopt
from mapopt import problems


def test_a_copy_keeps_its_class_and_takes_constraints_apart_from_its_original():
    original = problems.knapsack([3, 4, 5], [2, 3, 4], 5)
    twin = original.copy()
    twin.add_constraint(twin.x[0] + original.x[1] + twin.variable(2) <= 1, name="one")
    assert type(twin) is type(original)
    assert (twin.evaluate([1, 1, 0]), original.evaluate([1, 1, 0])) == (None, 7)
    assert "one" not in original.constraint_names


def test_variables_added_after_a_copy_belong_to_one_model_only():
    original = mapopt.Model()
    shared = original.add_variable("shared")
    twin = original.copy()
    mine, theirs = twin.add_variable("mine", 3), original.add_variable("theirs", ["a", "b"])
    twin.add_objective(shared * mine + shared)
    assert twin.evaluate([1, 2]) == 3
    assert original.start.tolist() == [0, 2, 4]
    with pytest.raises(mapopt.InputError, match="another model"):
        twin.add_factor(theirs, [0, 1])
    with pytest.raises(mapopt.InputError, match="another model"):
        original.add_objective(shared + mine)
    with pytest.raises(mapopt.InputError, match="two models"):
        mine + theirs["a"]


def test_a_result_keeps_the_model_as_it_was_solved():
    model = problems.knapsack([3, 4, 5], [2, 3, 4], 5)
    result = mapopt.solve(model)
    model.add_constraint(model.x[0] == 0)
    assert result.model.evaluate(result.assignment) == 7
