"""Random Markov fields. Their scores are natural logs and are maximised, as in a UAI file."""

import numpy as np

from mapopt.arrays import Array, Floats
from mapopt.errors import MAX_ENTRIES, MAX_MAGNITUDE, MAX_VARIABLES, check_size
from mapopt.model import Model
from mapopt.problems.sampling import check_range, random_pairs, seeded

SPINS = np.array([-1.0, 1.0])
DECIMALS = 4  # keeps saved files short, and ties rare


def ising_grid(
    side: int, *, coupling: float = 1.0, field: float = 0.5, attractive: bool = False, seed: int = 0
) -> Model:
    """An Ising model on a side by side grid, with uniform couplings and fields up to these sizes."""
    random = seeded(seed, side=side)
    check_range(MAX_MAGNITUDE, coupling=coupling, field=field)
    edges = _grid(side, wrapped=False)
    couplings = random.uniform(0 if attractive else -coupling, coupling, len(edges))
    return _spin_model(random.uniform(-field, field, side * side), edges, couplings)


def spin_glass(side: int, *, gaussian: bool = False, seed: int = 0) -> Model:
    """A spin glass on a side by side torus, without fields: couplings are 1 or -1, or else Gaussian."""
    random = seeded(seed, side=side)
    edges = _grid(side, wrapped=side > 2)  # wrapping a smaller grid would repeat its edges
    couplings = random.normal(size=len(edges)) if gaussian else random.choice(SPINS, len(edges))
    return _spin_model(np.zeros(side * side), edges, couplings)


def potts_grid(
    side: int,
    *,
    labels: int = 4,
    coupling: float = 1.0,
    field: float = 1.0,
    attractive: bool = True,
    seed: int = 0,
) -> Model:
    """A Potts model on a side by side grid: an edge scores its uniform coupling where its ends agree."""
    random = seeded(seed, side=side, labels=labels)
    check_range(MAX_MAGNITUDE, coupling=coupling, field=field)
    check_size(2 * (side * labels) ** 2, MAX_ENTRIES, "table entries")
    edges = _grid(side, wrapped=False)
    couplings = random.uniform(0 if attractive else -coupling, coupling, len(edges))
    nodes = random.uniform(-field, field, (side * side, labels))
    return _pairwise(nodes, edges, np.multiply.outer(couplings, np.eye(labels)))


def dense_random(n: int, *, labels: int = 4, density: float = 1.0, seed: int = 0) -> Model:
    """A model of n variables, with a table of Gaussian scores on the share ``density`` of their pairs."""
    random = seeded(seed, n=n, labels=labels)
    check_range(1, density=density)
    check_size(density * (n * labels) ** 2 / 2 + n * labels, MAX_ENTRIES, "table entries")
    edges = np.column_stack(random_pairs(random, n, density))
    return _pairwise(random.normal(size=(n, labels)), edges, random.normal(size=(len(edges), labels, labels)))


def _grid(side: int, wrapped: bool) -> Array:
    """The edges from each cell to its right and lower neighbours."""
    check_size(side * side, MAX_VARIABLES, "variables")
    cells = np.pad(np.arange(side * side).reshape(side, side), (0, int(wrapped)), mode="wrap")
    across = np.stack([cells[:side, :-1], cells[:side, 1:]], axis=-1)
    down = np.stack([cells[:-1, :side], cells[1:, :side]], axis=-1)
    return np.sort(np.concatenate([across.reshape(-1, 2), down.reshape(-1, 2)]), axis=1)


def _spin_model(fields: Floats, edges: Array, couplings: Floats) -> Model:
    return _pairwise(np.outer(fields, SPINS), edges, np.multiply.outer(couplings, np.outer(SPINS, SPINS)))


def _pairwise(node_scores: Floats, edges: Array, edge_scores: Floats) -> Model:
    model = Model("max")
    variables = model.add_variables(np.full(len(node_scores), node_scores.shape[1]))
    model.add_factors(variables.index, node_scores.round(DECIMALS))
    model.add_factors(edges, edge_scores.round(DECIMALS))
    return model
