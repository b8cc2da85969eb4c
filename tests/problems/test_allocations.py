import itertools

import numpy as np
import pytest

import mapopt
from mapopt import InputError, problems
from tests.models import seeds


def optimum(model):
    result = mapopt.solve(model, threads=1)
    assert result.status == "optimal"
    return result.objective


@pytest.mark.parametrize("seed", seeds(4))
def test_the_medians_are_the_best_of_all_subsets(seed):
    rng = np.random.default_rng(seed)
    distances, demands = rng.integers(0, 50, (12, 7)), rng.integers(0, 5, 12)
    costs = (demands @ distances[:, chosen].min(axis=1) for chosen in itertools.combinations(range(7), 3))
    assert optimum(problems.p_median(distances, 3, demands)) == min(costs)


@pytest.mark.parametrize("seed", seeds(4))
def test_capacitated_location_equals_enumeration_with_decimal_demands(seed):
    rng = np.random.default_rng(seed)
    opening, service, tenths = rng.integers(5, 30, 3), rng.integers(0, 20, (6, 3)), rng.integers(1, 9, 6)
    costs = [
        opening[list(set(plan))].sum() + service[range(6), plan].sum()
        for plan in itertools.product(range(3), repeat=6)
        if np.bincount(plan, tenths).max() <= 17
    ]
    assert optimum(problems.capacitated_facility_location(opening, service, tenths / 10, [1.7] * 3)) == min(
        costs
    )


@pytest.mark.parametrize("seed", seeds(4))
def test_an_assignment_equals_enumeration_in_either_sense(seed):
    rng = np.random.default_rng(seed)
    costs, uses, (sense, best) = (
        rng.normal(size=(3, 6)),
        rng.random((3, 6)),
        [("min", min), ("max", max)][seed % 2],
    )
    plans = itertools.product(range(3), repeat=6)
    values = [
        costs[plan, range(6)].sum() for plan in plans if np.bincount(plan, uses[plan, range(6)]).max() <= 1.2
    ]
    assert optimum(problems.generalized_assignment(costs, uses, [1.2] * 3, sense=sense)) == pytest.approx(
        best(values)
    )


@pytest.mark.parametrize("seed", seeds(4))
def test_an_allocation_with_a_side_constraint_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    levels = [[0, 1, 2.5], [0, 4], [0, 1, 2, 3], [0, 2, 7]]
    utilities, usage = [rng.integers(0, 20, len(each)) for each in levels], rng.integers(-1, 4, (3, 4))
    model = problems.resource_allocation(utilities, usage, [9, 9, 9], levels=levels, activities="abcd")
    model.add_constraint(model.level("a") <= model.level("c"))
    plans = (np.array(plan).T for plan in itertools.product(*map(zip, levels, utilities)))
    values = [
        utility.sum() for level, utility in plans if (usage @ level <= 9).all() and level[0] <= level[2]
    ]
    assert optimum(model) == max(values)


@pytest.mark.parametrize(
    "model",
    [
        problems.random_capacitated_facility_location(5, ratio=1.5),
        problems.random_generalized_assignment(20, agents=3),
        problems.random_resource_allocation(14),
    ],
    ids=repr,
)
def test_auto_and_highs_prove_the_same_optimum(model):
    assert optimum(model) == mapopt.solve(model, "highs").objective


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: problems.p_median([[1, 2]], 3), "only 2 facilities"),
        (lambda: problems.p_median([[1, 2]], 1, [1, 1]), "demands must"),
        (
            lambda: problems.capacitated_facility_location([1], [[1], [1]], [3, 3], [5]),
            "6, is above all capacity, 5",
        ),
        (
            lambda: problems.capacitated_facility_location([1, 1], [[1, 1]], [6], [5, 5]),
            "customer 0, 6, is above",
        ),
        (lambda: problems.generalized_assignment([[1, 1]], [1, 9], [5], jobs="ab"), "job 'b' fits no agent"),
        (lambda: problems.generalized_assignment([[1, 1]], [3, 3], [5]), "at least 6, above all capacity"),
        (lambda: problems.generalized_assignment([[1, 1]], [1, 1], [5], jobs="aa"), "two jobs are named 'a'"),
        (
            lambda: problems.resource_allocation([[1, 2]], [[3]], [2], levels=[1, 2]),
            "resource 0, 3, is above",
        ),
        (
            lambda: problems.resource_allocation([[1, 2]], [[3]], [2], levels=[1]),
            "as many levels as utilities",
        ),
        (lambda: problems.resource_allocation([1, 2], [[3]], [2]), "a list of numbers for each activity"),
    ],
)
def test_bad_data_is_refused_with_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_decimal_demands_that_just_fill_the_capacity_are_served():
    assert optimum(problems.capacitated_facility_location([1], [[1], [1]], [0.1, 0.2], [0.3])) == 3
