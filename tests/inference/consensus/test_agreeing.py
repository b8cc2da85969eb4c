import json
import sys
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax, xlogy

from mapopt import InputError, consensus
from mapopt.inference.consensus.relay import Relay
from mapopt.plot import plot_consensus

GRAPHS = {
    "alone": nx.path_graph(1),
    "three": nx.path_graph(3),
    "ring": nx.cycle_graph(100),
    "grid": nx.grid_2d_graph(10, 10),
    "barbell": nx.barbell_graph(8, 5),
    "star": nx.star_graph(30),
}
PATH, EVEN = nx.path_graph("abc"), np.ones((3, 2))


def evidence(graph, size=4, seed=0):
    """Likelihoods whose product is far from 0 and 1, where errors would hide, and a prior."""
    random = np.random.default_rng(seed)
    logs = random.normal(size=(len(graph), size))
    logs += random.normal(size=size) / len(graph) - logs.mean(axis=0)
    return np.exp(logs), random.dirichlet([5] * size)


def mean_field_energy(graph, likelihoods, prior, tables):
    """Equation (32) where all the beliefs are one, for an array of such beliefs."""
    costs, matrix = -np.log(likelihoods).sum(axis=0) - np.log(prior), -np.log(tables).sum(axis=0)
    return lambda b: b @ costs + ((b @ matrix) * b).sum(axis=-1) + len(graph) * xlogy(b, b).sum(axis=-1)


@pytest.mark.parametrize("options", [{}, {"protocol": "neighbours"}, {"loss": 0.2}, {"loss": 0.7}], ids=str)
@pytest.mark.parametrize("name", GRAPHS)
def test_every_agent_reaches_the_centralised_posterior(name, options):
    graph = GRAPHS[name]
    likelihoods, prior = evidence(graph)
    result = consensus(graph, likelihoods, prior, **options)
    total = np.log(prior) + np.log(likelihoods).sum(axis=0)
    assert result.converged
    assert np.abs(result.posteriors - softmax(total)).max() < 1e-10
    assert np.abs(result.beliefs - softmax(total / len(graph))).max() < 1e-12
    assert np.abs(result.prices.sum(axis=0)).max() < 1e-10
    assert result.beliefs == pytest.approx(
        softmax(np.log(likelihoods * prior ** (1 / len(graph))) - result.prices, axis=1)
    )
    assert result.bound <= -len(graph) * logsumexp(total / len(graph)) == pytest.approx(result.free_energy)
    assert result.bound == pytest.approx(result.free_energy)
    assert len(result.disagreement) == len(result.messages) == result.rounds
    assert result.disagreement[-1] < 1e-12


@pytest.mark.parametrize("protocol", ["coordinator", "neighbours"])
def test_ten_thousand_agents_lose_no_accuracy(protocol):
    graph = nx.grid_2d_graph(100, 100)
    likelihoods, prior = evidence(graph)
    result = consensus(graph, likelihoods, prior, protocol=protocol)
    assert np.abs(result.posteriors - softmax(np.log(prior) + np.log(likelihoods).sum(axis=0))).max() < 1e-9


def test_the_published_step_is_equation_65_and_converges():
    graph = GRAPHS["ring"]
    likelihoods, _ = evidence(graph)
    own = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    early = consensus(graph, likelihoods, protocol="subgradient", step=0.5, max_rounds=2)
    assert early.prices == pytest.approx(0.5 * (own - own.mean(axis=0)))
    assert (early.converged, early.stop_reason, early.messages.tolist()) == (False, "max_rounds", [0, 200])
    result = consensus(graph, likelihoods, protocol="subgradient")
    assert result.converged
    assert np.abs(result.posteriors - softmax(np.log(likelihoods).sum(axis=0))).max() < 1e-7


def test_news_travels_one_link_a_round_and_a_fifth_of_it_is_lost():
    graph = nx.path_graph(30)
    likelihoods, _ = evidence(graph)
    other = np.vstack([[9, 1, 1, 1], likelihoods[1:]])
    one, two = (consensus(graph, each, protocol="neighbours", record=True) for each in (likelihoods, other))
    differs = np.abs(one.history - two.history).max(axis=2) > 1e-12
    assert differs.argmax(axis=0).tolist() == list(range(30))
    lossy = consensus(graph, likelihoods, loss=0.2)
    assert lossy.rounds > one.rounds
    assert lossy.messages.max() == 2 * graph.number_of_edges()
    assert lossy.lost.sum() / lossy.messages.sum() == pytest.approx(0.2, abs=0.02)
    assert lossy.lost.tolist() == consensus(graph, likelihoods, loss=0.2).lost.tolist()


def test_a_lost_message_tells_nothing():
    relay = Relay(np.array([[0, 1], [1, 2]]), 3, 1, loss=1.0, seed=0)
    assert not any(relay.project(np.array([[1.0], [2.0], [6.0]])).any() for _ in range(5))
    assert not relay.complete


@pytest.mark.parametrize("method", ["bethe", "mean-field", "max-product"])
def test_the_bound_holds_in_every_round(method):
    graph = nx.cycle_graph(5)
    arguments = graph, *evidence(graph, 3), np.exp(-np.eye(3) * [1, 2, 3]), method
    final = consensus(*arguments, loss=0.2)
    assert final.bound == pytest.approx(final.free_energy)
    for rounds in range(1, final.rounds):
        early = consensus(*arguments, loss=0.2, max_rounds=rounds)
        assert not early.converged
        assert early.bound <= final.free_energy


@pytest.mark.parametrize("method", ["bethe", "max-product"])
def test_each_edge_and_the_prior_count_once(method):
    graph = nx.wheel_graph(6)
    likelihoods, prior = evidence(graph)
    tables = np.random.default_rng(1).uniform(0.5, 1, (10, 4, 4)) * np.eye(4)
    weights = prior * likelihoods.prod(axis=0) * tables.prod(axis=0).diagonal()
    by_edge = {(other, one): table for (one, other), table in zip(graph.edges, tables, strict=True)}
    for compatibility in tables, by_edge:
        result = consensus(graph, likelihoods, prior, compatibility, method)
        assert result.posterior == pytest.approx(weights / weights.sum())
        assert result.decision == weights.argmax()
    shared = consensus(graph, likelihoods, prior, tables[0], method)
    assert shared.posterior == pytest.approx(consensus(graph, likelihoods, prior, [tables[0]] * 10).posterior)


def test_max_product_leaves_all_certain_of_one_hypothesis_even_in_a_tie():
    logs = np.random.default_rng(0).normal(size=(50, 3)) - [3, 0, 0]
    result = consensus(GRAPHS["grid"], np.vstack([logs, logs[:, [0, 2, 1]]]), method="max-product", log=True)
    assert result.beliefs.tolist() == [[0, 1, 0]] * 100
    assert result.free_energy == pytest.approx(np.log(3) - logs[:, 1:].sum())


@pytest.mark.parametrize("protocol", ["coordinator", "neighbours"])
@pytest.mark.parametrize("name", ["alone", "three", "grid"])
def test_a_zero_rules_its_hypothesis_out_whatever_the_others_say(name, protocol):
    likelihoods, prior = evidence(GRAPHS[name])
    likelihoods[:, 0] = 1e100
    likelihoods[-1, 0] = prior[3] = 0
    expected = np.zeros(4)
    expected[1:3] = softmax(np.log(likelihoods[:, 1:3]).sum(axis=0) + np.log(prior[1:3]))
    result = consensus(GRAPHS[name], likelihoods, prior, protocol=protocol)
    assert np.abs(result.posteriors - expected).max() < 1e-9


def test_logarithms_carry_evidence_that_would_underflow():
    logs = np.array([[-5000, -3000, -1e12], [-3000, -5001, 0], [0, 0, 0]])
    assert consensus(PATH, logs, log=True).posterior == pytest.approx([*softmax([0, -1]), 0], abs=1e-10)


@pytest.mark.parametrize("protocol", ["coordinator", "neighbours", "subgradient"])
@pytest.mark.parametrize("seed", range(3))
def test_a_convex_mean_field_is_minimised_without_cvxpy(seed, protocol, monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    graph, random = nx.wheel_graph(5), np.random.default_rng(seed)
    roots, linear = random.normal(size=(8, 3, 2)), random.normal(size=(8, 3, 1))
    tables = np.exp(9 + linear - roots @ roots.swapaxes(1, 2))  # convex only on vectors that sum to zero
    likelihoods, prior = evidence(graph, 3, seed)
    energy = mean_field_energy(graph, likelihoods, prior, tables)
    best = minimize(lambda point: energy(softmax(point)), np.zeros(3))
    result = consensus(graph, likelihoods, prior, tables, "mean-field", protocol=protocol)
    assert result.converged
    assert not result.relaxed
    assert np.abs(result.beliefs - softmax(best.x)).max() < 1e-4
    assert result.bound <= best.fun == pytest.approx(result.free_energy, abs=1e-6)
    assert result.bound == pytest.approx(best.fun, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_semidefinite_value_is_that_of_equation_42_and_a_lower_bound(seed):
    import cvxpy

    graph, random = nx.cycle_graph(4), np.random.default_rng(seed)
    tables = np.exp(random.normal(0, 2, (4, 3, 3)) + 3 * np.diag([1, 1, seed % 2]))
    likelihoods, prior = evidence(graph, 3, seed)
    result = consensus(graph, likelihoods, prior, tables, "mean-field", loss=0.2 * (seed > 3))
    energy = mean_field_energy(graph, likelihoods, prior, tables)
    grid = np.array([(a, b, 200 - a - b) for a in range(201) for b in range(201 - a)]) / 200
    assert result.relaxed
    assert result.bound <= energy(grid).min()
    assert result.free_energy == pytest.approx(energy(result.belief))

    belief, pairs = cvxpy.Variable(3), cvxpy.Variable((3, 3), PSD=True)
    linear = np.log(prior * likelihoods.prod(axis=0)) @ belief + cvxpy.trace(np.log(tables).sum(0) @ pairs)
    rules = [pairs >= 0, cvxpy.sum(pairs, axis=1) == belief, cvxpy.sum(belief) == 1]
    value = cvxpy.Problem(cvxpy.Minimize(-linear - 4 * cvxpy.sum(cvxpy.entr(belief))), rules).solve(
        "CLARABEL"
    )
    assert result.bound == pytest.approx(value, abs=1e-5)
    assert np.abs(result.beliefs - belief.value).max() < 1e-3


def test_an_indefinite_mean_field_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(InputError, match=r"needs cvxpy.*\[sdp\]"):
        consensus(PATH, EVEN, None, [[2, 1], [1, 2]], "mean-field")


def test_evidence_is_matched_by_name():
    named = {"c": {"bad": 1, "ok": 2}, "a": {"ok": 3, "bad": 1}, "b": {"bad": 4, "ok": 1}}
    for likelihoods in named, pd.DataFrame(named).T:
        result = consensus(PATH, likelihoods, {"bad": 1, "ok": 2}, max_rounds=1)
        assert result.of("b") == pytest.approx({"ok": 2 / 66, "bad": 64 / 66})
        result = consensus(PATH, likelihoods, pd.Series({"bad": 1, "ok": 2}))
        assert result.of("b") == pytest.approx({"ok": 0.75, "bad": 0.25})
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["decision"] == "ok"


def test_directions_loops_and_repeats_of_edges_are_ignored():
    arguments = *evidence(PATH, 2), [[3, 1], [1, 2]]
    messy = nx.MultiDiGraph(["ab", "ba", "ab", "bb", "cb"])
    for graph in messy, nx.to_numpy_array(PATH):
        assert consensus(graph, *arguments).posterior == pytest.approx(consensus(PATH, *arguments).posterior)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"graph": nx.empty_graph("abc")}, "3 parts, and no path joins agents 'a' and 'b'"),
        ({"graph": nx.Graph()}, "no agents"),
        ({"graph": "abc"}, "must be a networkx graph"),
        ({"likelihoods": [[0, 1], [1, 0], [1, 1]]}, "rules out every hypothesis.*log=True"),
        ({"likelihoods": -EVEN}, "must not be negative, and is -1"),
        ({"likelihoods": EVEN * np.nan}, "finite"),
        ({"likelihoods": EVEN.T}, r"each of the 3 agents.*\(2, 3\)"),
        ({"likelihoods": [[1, 1], [1], [1, 1]]}, "rectangular"),
        ({"likelihoods": {"a": [1], "b": [1]}}, "no entry for agent 'c'"),
        ({"likelihoods": dict.fromkeys("abcd", (1, 1))}, "'d' in the likelihoods is no agent"),
        ({"likelihoods": [{"x": 1}, {"x": 1}, {"y": 1}]}, "hypothesis 'x' in the likelihoods of agent 'c'"),
        ({"prior": [1, 1, 1]}, "2 hypotheses need a prior"),
        ({"prior": [0, 0]}, "rules out every hypothesis"),
        ({"compatibility": np.ones((3, 3))}, r"shape \(2, 2\), or one for each of the 2 edges"),
        ({"compatibility": [[1, -1], [1, 1]]}, "of 0 with 1 must not be negative"),
        ({"compatibility": [np.eye(2), 1 - np.eye(2)]}, "rules out every hypothesis"),
        ({"compatibility": {("a", "b"): np.eye(2)}}, r"no entry for edge \('b', 'c'\)"),
        ({"compatibility": dict.fromkeys(map(tuple, ["ab", "ba", "bc"]), np.eye(2))}, "twice"),
        ({"compatibility": np.eye(2), "method": "mean-field"}, "logarithm of every entry"),
        ({"compatibility": 1 + np.eye(2), "method": "mean-field", "protocol": "subgradient"}, "not convex"),
        ({"method": "tap"}, "no method 'tap'"),
        ({"protocol": "post"}, "no protocol 'post'"),
        ({"loss": 1}, "below 1"),
        ({"loss": 0.1, "protocol": "coordinator"}, "only the protocol 'neighbours'"),
        ({"step": 1}, "step is an option"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"executor": 2}, "an executor is"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        consensus(**{"graph": PATH, "likelihoods": EVEN, **options})


@pytest.mark.parametrize("options", [{}, {"loss": 0.2}, {"method": "mean-field"}], ids=str)
def test_workers_give_the_answer_of_one_process(options, client):
    graph = nx.complete_graph(5)
    arguments = graph, *evidence(graph, 3), np.exp(-np.diag([1, 2, 3]))
    alone = consensus(*arguments, **options)
    with ThreadPoolExecutor(2) as threads:
        for executor in client, threads:
            result = consensus(*arguments, **options, executor=executor)
            assert result.posteriors == pytest.approx(alone.posteriors)
            assert result.messages.tolist() == alone.messages.tolist()


def test_the_picture_shows_each_belief_and_the_centralised_answer(tmp_path):
    result = consensus(PATH, [{"$a": 1, "_b": k} for k in (1, 2, 3)], protocol="neighbours", record=True)
    beliefs, _, answer = plot_consensus(result, tmp_path / "agreement.png", [0.1, 0.9])
    assert [text.get_text() for text in beliefs.get_legend().get_texts()] == ["$a", "_b"]
    assert beliefs.lines[1].get_ydata() == pytest.approx(result.history[:, 1, 0])
    assert [bar.get_width() for bar in answer.patches] == pytest.approx([1 / 7, 6 / 7])
    assert answer.lines[0].get_xdata().tolist() == [0.1, 0.9]
    assert (tmp_path / "agreement.png").exists()
