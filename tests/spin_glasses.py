"""Small random graphs of products alone."""

import numpy as np

from mapopt import Model
from mapopt.factors.lowering import lower


def spin_model(seed, count=8, density=0.6, field=None, scale=1.0):
    """Couplings that are whole, of unit size or real, and fields from none to strong."""
    rng = np.random.default_rng(seed)
    draw = [
        lambda shape: rng.integers(-5, 6, shape),
        lambda shape: rng.choice([-1, 1], shape),
        lambda shape: rng.normal(size=shape),
    ][seed % 3]
    joined = np.triu(rng.random((count, count)) < density, 2) | np.eye(count, k=1, dtype=bool)
    edges, model = np.argwhere(joined), Model()
    x = model.add_binaries(count)
    model.add_factors(edges, scale * np.multiply.outer(draw(len(edges)), [[0, 1], [1, 0]]))
    model.add_objective(x.dot(scale * (rng.choice([0, 1, 3]) if field is None else field) * draw(count)))
    return model


def spin_graph(seed, **options):
    return lower(spin_model(seed, **options).content(), 1.0).graph


def all_sides(count):
    """A column for each solution, with the anchor on side 0."""
    return (np.arange(1 << count - 1) >> np.arange(count)[:, np.newaxis]) & 1 == 1
