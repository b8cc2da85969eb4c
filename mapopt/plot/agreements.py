"""Agents' beliefs as they come to agree, and the posterior that they reach."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mapopt.errors import InputError
from mapopt.model.numbers import numbers
from mapopt.plot.figures import Target, bars, label, legend, new_axes, save, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mapopt.inference.consensus.result import Consensus

MAX_AGENTS = 60  # more lines than this would hide each other
MAX_HYPOTHESES = 10  # the colours of matplotlib's cycle
FLOOR = 1e-16  # exact agreement is drawn here, on the logarithmic axis


def plot_consensus(
    result: Consensus, path: Target = None, centralised: ArrayLike | None = None
) -> list[Axes]:
    """Draw the beliefs by round, if they were recorded, the disagreement, and the posterior.

    ``centralised`` is a posterior to mark beside it. Of many hypotheses, the most probable are shown.
    """
    reference = None if centralised is None else numbers(centralised, "the centralised posterior")
    if reference is not None and reference.shape != result.posterior.shape:
        raise InputError(f"the centralised posterior needs shape {result.posterior.shape}")
    shown = np.sort(np.argsort(-result.posterior, kind="stable")[:MAX_HYPOTHESES])
    names, colours = [result.hypotheses[at] for at in shown], [f"C{at}" for at in range(len(shown))]
    axes, rounds = new_axes(path, 2 if result.history is None else 3), np.arange(1, result.rounds + 1)
    if result.history is not None:
        some, lines = result.history[:, :: -(-len(result.nodes) // MAX_AGENTS)], []
        for at, name, colour in zip(shown, names, colours, strict=True):
            axes[0].plot(rounds, some[:, :, at], color=colour, alpha=0.35, linewidth=0.8)
            lines += axes[0].plot([], [], color=colour, label=label(name))
        axes[0].set(xlabel="round", ylabel="belief")
        legend(axes[0], lines, loc="upper right")
        sample = f"{some.shape[1]} of " if some.shape[1] < len(result.nodes) else ""
        title(axes[0], f"The beliefs of {sample}the {len(result.nodes):,} agents")
    gaps, answer = axes[-2:]
    gaps.semilogy(rounds, np.maximum(result.disagreement, FLOOR), marker="o", markevery=[-1])
    gaps.set(xlabel="round", ylabel="widest gap between two reports")
    gaps.grid(alpha=0.3)
    title(gaps, f"Disagreement: {result.messages.sum():,} messages, {result.lost.sum():,} of them lost")
    for ax in axes[:-1]:
        ax.locator_params(axis="x", integer=True)
    bars(answer, names, result.posterior[shown], colours)
    answer.tick_params(axis="y", labelsize="medium")
    answer.set(xlabel="probability", xlim=(0, 1))
    if reference is not None:
        marks = answer.plot(reference[shown], range(len(shown)), "kD", label="centralised", clip_on=False)
        legend(answer, marks, handlelength=1)
    title(answer, "The agreed posterior" if result.converged else "The first agent's posterior so far")
    save(answer, path)
    return axes
