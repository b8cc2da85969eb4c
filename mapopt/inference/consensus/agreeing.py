"""``consensus``: agents agree on a hypothesis by dual decomposition of a free energy (section 4.1).

Each agent solves its own problem, plus prices that sum to zero over the agents, and the prices move along
the differences between the agents' reports. The published step (65) has them report their beliefs. It is slow
where a probability is small, and the posterior, the belief's N-th power, magnifies what error is left.

The natural step has them report the beliefs' natural parameters: their priced costs, negated, which for
(46) are the logarithms of the beliefs. In those coordinates the reports are linear in the prices, so one
step of length 1 leaves all with the same problem, and that is the dual optimum. The mean field then has
prices on ``bb'`` too, which are those of ``B_i = B`` in (42).
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from mapopt.arrays import Floats, floats, offsets
from mapopt.errors import MAX_ENTRIES, InputError, check_size, require
from mapopt.inference.consensus.agents import Agents, first_best
from mapopt.inference.consensus.decomposing import ROUNDING, copies
from mapopt.inference.consensus.evidence import Evidence, gather
from mapopt.inference.consensus.pricing import Batches, Consistency, negotiate, step_rule
from mapopt.inference.consensus.quadratic import is_convex
from mapopt.inference.consensus.relay import Relay
from mapopt.inference.consensus.result import Consensus

METHODS = "bethe", "mean-field", "max-product"
PROTOCOLS = "coordinator", "neighbours", "subgradient"
SUBGRADIENT_ROUNDS = 10_000  # the other protocols end by themselves


def consensus(
    graph: Any,
    likelihoods: Any,
    prior: Any = None,
    compatibility: Any = None,
    method: str = "bethe",
    *,
    protocol: str | None = None,
    loss: float = 0.0,
    log: bool = False,
    step: float | Callable[[int], float] | None = None,
    tolerance: float = 1e-8,
    max_rounds: int | None = None,
    record: bool = False,
    seed: int = 0,
    executor: Any = None,
) -> Consensus:
    """Let agents on a connected graph, each with its own evidence, agree on a shared hypothesis.

    ``likelihoods`` is agents x hypotheses, in the graph's order, or a dict by node; with ``log`` it holds
    logarithms. ``compatibility`` is a matrix over pairs of hypotheses, or a list or dict with one an edge.

    ``protocol`` is "coordinator", "neighbours", or "subgradient": a coordinator that takes the published
    ``step`` until the agents agree to ``tolerance``. Neighbours lose each message with probability ``loss``,
    and are the default where there is any, and for max-product. ``record`` keeps every round's beliefs.
    ``executor``, a Dask client or a ``concurrent.futures`` executor, runs the agents in batches.
    """
    protocol = _protocol(method, protocol, loss, step)
    require("tolerance", tolerance, float, 0)
    require("seed", seed, int, 0)
    usual = SUBGRADIENT_ROUNDS if protocol == "subgradient" else math.inf
    limit = usual if max_rounds is None else require("max_rounds", max_rounds, int, 1)
    evidence = gather(graph, likelihoods, prior, compatibility, method, log)
    agents, natural = evidence.agents, protocol != "subgradient"
    if not natural and agents.matrices is not None and not (convex := is_convex(agents.matrices)).all():
        cause = f"the problem of agent {evidence.nodes[convex.argmin()]!r} is not convex"
        raise InputError(f"{cause}, so it needs the protocol 'coordinator' or 'neighbours'")
    count, width = shape = agents.costs.shape if natural else (len(evidence.nodes), agents.hypotheses)
    market: Relay | Consistency
    if protocol == "neighbours":
        market = Relay(evidence.edges, count, width, loss, seed)
    else:
        market = Consistency(copies(count, width))
    talks = _Talks(agents, market, None if natural else tolerance, record, Batches(count, executor))
    rule = step_rule(1.0 if natural else step)
    prices, reason = negotiate(talks.respond, market, np.zeros(shape, order="F"), rule, talks.settled, limit)
    return _result(method, evidence, talks, prices, reason)


def _protocol(method: str, protocol: str | None, loss: float, step: object) -> str:
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")
    if require("loss", loss, float, 0) >= 1:
        raise InputError(f"loss is the share of messages that are lost, and must be below 1, not {loss!r}")
    if protocol is None:
        protocol = "neighbours" if loss or method == "max-product" else "coordinator"
    if protocol not in PROTOCOLS:
        raise InputError(f"there is no protocol {protocol!r}; the protocols are {', '.join(PROTOCOLS)}")
    if loss and protocol != "neighbours":
        raise InputError(f"only the protocol 'neighbours' survives lost messages, not {protocol!r}")
    if step is not None and protocol != "subgradient":
        raise InputError(f"step is an option of the protocol 'subgradient', not of {protocol!r}")
    if method == "max-product" and protocol == "subgradient":
        raise InputError("max-product takes no subgradient steps; use 'neighbours' or 'coordinator'")
    return protocol


class _Talks:
    """Asks the agents, and keeps the record of each round. Natural steps are exact, and have no tolerance."""

    def __init__(
        self,
        agents: Agents,
        market: Relay | Consistency,
        tolerance: float | None,
        record: bool,
        batches: Batches,
    ) -> None:
        self._agents, self._market, self._tolerance, self._batches = agents, market, tolerance, batches
        self.disagreement: list[float] = []
        self.traffic: list[tuple[int, int]] = []  # messages sent and lost
        self.history: list[Floats] | None = [] if record else None

    def ask(self, question: Callable[[Agents, Floats], Floats], prices: Floats) -> Floats:
        calls = [partial(question, self._agents.part(rows), prices[rows]) for rows in self._batches.parts]
        answers = self._batches.run(calls)
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def _beliefs(self, prices: Floats) -> Floats:
        self._logs = self.ask(Agents.solve, prices)[:, :-1]
        return self._agents.beliefs(self._logs)

    def respond(self, prices: Floats) -> Floats:
        return self.ask(Agents.gains, prices) if self._tolerance is None else self._beliefs(prices)

    def settled(self, prices: Floats, reports: Floats) -> bool:
        self.disagreement.append(_spread(reports))
        if self.history is not None:
            check_size(len(self.disagreement) * prices.size, MAX_ENTRIES, "recorded beliefs")
            self.history.append(self._beliefs(prices) if self._tolerance is None else reports)
        if isinstance(self._market, Relay):
            self.traffic.append((self._market.sent, self._market.lost))
            return self._market.complete
        self.traffic.append((2 * len(prices) if self.traffic else 0, 0))  # a report and a price for each
        if self._tolerance is None:
            return len(self.traffic) > 1
        return self.disagreement[-1] <= self._tolerance and _spread(_powers(self._logs)) <= self._tolerance


def _spread(rows: Floats) -> float:
    return float(np.ptp(rows, axis=0).max())


def _powers(logs: Floats) -> Floats:
    return softmax(len(logs) * logs, axis=1)


def _result(method: str, evidence: Evidence, talks: _Talks, prices: Floats, reason: str) -> Consensus:
    agents, size = evidence.agents, len(evidence.hypotheses)
    solved = talks.ask(Agents.solve, prices)
    logs, bounds = solved[:, :-1], solved[:, -1]
    beliefs, posteriors = agents.beliefs(logs), _powers(logs)
    priced, lifted = agents.priced(prices), prices.shape[1] > size
    # Neighbours that were stopped early have prices that do not cancel; no belief pays more than this.
    total = prices.sum(axis=0)
    unpaid = total[:size].max() + (total[size:].max() if lifted else 0)
    magnitude = np.abs(agents.costs).sum() + np.abs(prices).sum() + abs(evidence.offset) + logs.size
    sent, lost = zip(*talks.traffic, strict=True)
    return Consensus(
        method=method,
        decision=evidence.hypotheses[int(first_best(logs[0]))],
        posterior=posteriors[0],
        belief=beliefs[0],
        free_energy=agents.free_energy(beliefs[0]) + evidence.offset,
        bound=float(bounds.sum() - unpaid + evidence.offset - ROUNDING * magnitude),
        relaxed=priced.matrices is not None and not is_convex(priced.matrices).all(),
        converged=reason == "converged",
        stop_reason=reason,
        rounds=len(sent),
        nodes=evidence.nodes,
        hypotheses=evidence.hypotheses,
        posteriors=posteriors,
        beliefs=beliefs,
        prices=prices[:, :size],
        pair_prices=prices[:, size:].reshape(-1, size, size) if lifted else None,
        disagreement=floats(talks.disagreement),
        messages=offsets(sent),
        lost=offsets(lost),
        history=None if talks.history is None else np.array(talks.history),
    )
