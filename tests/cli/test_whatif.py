import json

import pytest

PROJECTS = "knapsack problems/projects.csv --value value --capacity cost=2000"
DEPOTS = "facility-location problems/depots.csv problems/customers.csv"


def answer(run, line, *more):
    outcome = run(f"{line} --json", *more)
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_choices_and_constraints_are_given_in_the_problems_names(run):
    rule = '"Lyon plant" + "Orléans plant" = 0'
    result = answer(run, PROJECTS, "--forbid", "Web shop", "--fix", "Fleet renewal", "--constraint", rule)
    selected = set(result["solution"]["selected"])
    assert "Fleet renewal" in selected
    assert selected.isdisjoint(["Web shop", "Lyon plant", "Orléans plant"])
    assert [use["name"] for use in result["constraints"]] == [
        "cost",
        rule,
        "fix Fleet renewal",
        "forbid Web shop",
    ]


def test_a_sensitivity_is_the_gain_from_the_other_limit(run):
    result = answer(run, f"{PROJECTS} --sensitivity cost=+100 --sensitivity cost=-50")
    for each, limit in zip(result["sensitivities"], (2100, 1950), strict=True):
        assert (
            result["objective"] + each["gain"]
            == answer(run, f"{PROJECTS} --set-limit cost={limit}")["objective"]
        )
    assert "true gain" in run(f"{PROJECTS} --sensitivity cost=+100").out


def test_alternatives_open_different_depots_unless_customers_count_too(run):
    def opened(options):
        listed = answer(run, f"{DEPOTS} --k-best 4 {options}")["alternatives"]
        return [frozenset(each["solution"]["open"]) for each in listed]

    apart = opened("--min-distance 3")
    assert min(len(one ^ other) for at, one in enumerate(apart) for other in apart[:at]) >= 3
    assert len(set(opened(""))) == 4 > len(set(opened("--distinct open --distinct served_by")))


def test_an_infeasible_question_names_its_conflict(run):
    line = f"{DEPOTS} --fix Paris --fix served_by[Nice]=Lyon --forbid Lyon"
    assert answer(run, line)["conflict"] == {
        "constraints": ["fix served_by[Nice]=Lyon", "forbid Lyon"],
        "rules": ["served_by[Nice][Lyon] needs Lyon"],
        "minimal": True,
    }
    assert "forbid Lyon" in run(line).out


def test_a_saved_result_is_a_warm_start_that_keeps_its_proof(run):
    first = answer(run, f"{PROJECTS} --k-best 2 --sensitivity cost=1 -o first.mapopt")
    again = answer(
        run, f"{PROJECTS} --warm-start first.mapopt --time-limit 0", "--fix", first["solution"]["selected"][0]
    )
    assert (again["status"], again["objective"]) == ("optimal", first["objective"])
    assert "does not fit" in run(f"{DEPOTS} --warm-start first.mapopt").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--fix Webshop", "did you mean 'Web shop'"),
        ("--sensitivity costs=1", "did you mean 'cost'"),
        ("--sensitivity cost", "= and a number"),
        ("--set-limit cost=nan", "finite"),
        ("--constraint x[1]<2", "cannot read"),
        ("--min-distance 2", "k_best"),
        ("--k-best 2 --distinct y", "no variable 'y'"),
        ("--warm-start result.json", "named .mapopt"),
        ("--warm-start missing.mapopt", "missing.mapopt"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(run, options, cause):
    outcome = run(f"{PROJECTS} {options}")
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
