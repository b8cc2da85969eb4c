"""Pressure sensors on a water network diagnose a fault together, over radio links that lose messages.

Each sensor has the same bank of fault models and only its own noisy readings, which tell it little.
"""

import networkx as nx
import numpy as np
from scipy.special import softmax
from scipy.stats import norm

import mapopt
from mapopt.plot import plot_consensus

READINGS, NOISE = 10, 1.0  # for each sensor; in kPa
sensors = nx.grid_2d_graph(6, 6)
places = np.array(sensors.nodes)


def leak(at):
    """The change of pressure at each sensor, which fades with the distance."""
    return -0.8 * np.exp(-np.linalg.norm(places - at, axis=1) / 2)


bank = {
    "no fault": np.zeros(len(places)),
    "leak at the school": leak((1, 4)),
    "leak at the market": leak((2, 3)),
    "worn pump": np.full(len(places), -0.25),
}
prior = [0.9, 0.03, 0.03, 0.04]

readings = np.random.default_rng(3).normal(bank["leak at the school"], NOISE, (READINGS, len(places)))
scores = np.column_stack([norm.logpdf(readings, model, NOISE).sum(axis=0) for model in bank.values()])
evidence = {sensor: dict(zip(bank, row, strict=True)) for sensor, row in zip(sensors, scores, strict=True)}

result = mapopt.consensus(sensors, evidence, prior, log=True, protocol="neighbours", loss=0.2, record=True)
centralised = softmax(np.log(prior) + scores.sum(axis=0))

alarms = np.count_nonzero((np.log(prior) + scores).argmax(axis=1))
print(f"alone, {alarms} of {len(sensors)} sensors would report a fault; together: {result.decision}")
print(f"{result.rounds} rounds, {result.messages.sum()} messages, {result.lost.sum()} lost")
print(f"{'':20}{'belief':>10}{'posterior':>12}{'centralised':>13}")
for fault, belief, agreed, central in zip(bank, result.belief, result.posterior, centralised, strict=True):
    print(f"{fault:20}{belief:10.6f}{agreed:12.6f}{central:13.6f}")
plot_consensus(result, "fault_diagnosis.png", centralised)
