"""What ``consensus`` returns."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from mapopt.arrays import Floats, Offsets
from mapopt.errors import InputError


@dataclass(frozen=True, eq=False)
class Consensus:
    """Rows follow ``nodes``, and columns ``hypotheses``.

    An agent's row of ``beliefs`` solves its own problem at its ``prices``, and is too flat: its row of
    ``posteriors`` is the normalised N-th power. ``posterior``, ``belief`` and ``decision`` are the first
    agent's, and everyone's once they have ``converged``. ``free_energy`` is the agents' total objective at
    ``belief``, and no shared belief has less than ``bound``. ``relaxed`` says that the semidefinite
    relaxation was needed. ``stop_reason`` is "converged", "max_rounds" or "diverged".

    By round: ``disagreement``, the widest gap between two agents' reports; the ``messages`` sent, and how
    many of them were ``lost``; and, if it was recorded, the ``history`` of the beliefs.
    """

    method: str
    decision: Hashable
    posterior: Floats
    belief: Floats
    free_energy: float
    bound: float
    relaxed: bool
    converged: bool
    stop_reason: str
    rounds: int
    nodes: list[Hashable] = field(repr=False)
    hypotheses: list[Hashable] = field(repr=False)
    posteriors: Floats = field(repr=False)
    beliefs: Floats = field(repr=False)
    prices: Floats = field(repr=False)
    pair_prices: Floats | None = field(repr=False)
    disagreement: Floats = field(repr=False)
    messages: Offsets = field(repr=False)
    lost: Offsets = field(repr=False)
    history: Floats | None = field(repr=False)

    def of(self, node: Hashable) -> dict[Hashable, float]:
        """One agent's posterior, by hypothesis."""
        if node not in self.nodes:
            raise InputError(f"there is no agent {node!r}")
        return dict(zip(self.hypotheses, self.posteriors[self.nodes.index(node)].tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON's types."""
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else str(value)
