"""Knapsacks: maximise the values of the items and of the pairs taken, under ``weights @ x <= capacity``."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mapopt.arrays import Array, Floats, Ints, floats, ints
from mapopt.errors import MAX_ENTRIES, InputError, check_size
from mapopt.model import Model
from mapopt.model.numbers import indices, numbers
from mapopt.model.variables import nonzeros
from mapopt.problems.sampling import check_range, random_pairs, seeded


class Pairs(NamedTuple):
    """The value of taking two items together, each pair once and with ``first <= second``."""

    first: Ints
    second: Ints
    value: Floats


NO_PAIRS = Pairs(ints(), ints(), floats())


class Knapsack(Model):
    """A knapsack. ``x[i]`` is 1 when item ``i`` is taken."""

    def __init__(self, values: Floats, weights: Floats, capacity: Floats, pairs: Pairs = NO_PAIRS) -> None:
        super().__init__("max")
        self.values, self.weights, self.capacity, self.pairs = values, weights, capacity, pairs
        self.x = self.add_binaries(len(values))
        taken = self.x.label(1)
        self.add_terms(values, taken)
        if len(pairs.value):
            alone = pairs.first == pairs.second
            joint = ~alone & (pairs.value != 0)
            self.add_terms(pairs.value[alone], taken[pairs.first[alone]])
            self.add_terms(pairs.value[joint], taken[pairs.first[joint]], taken[pairs.second[joint]])
        self.add_constraints(weights, self.x, "<=", capacity)

    def decode(self, assignment: Ints) -> dict[str, Any]:
        return {"selected": np.flatnonzero(assignment[: len(self.x)]).tolist()}


def knapsack(values: ArrayLike, weights: ArrayLike, capacity: ArrayLike, pair_values: Any = None) -> Knapsack:
    """Choose items of the greatest total value that fit.

    ``weights`` has one number for each item, or a row of them for each capacity. ``pair_values`` is a
    dense or scipy.sparse matrix, or a dict ``{(i, j): value}``. Each pair counts once, so a symmetric
    matrix means the same as one of its triangles. The diagonal adds to ``values``.
    """
    value = numbers(values, "values")
    if value.ndim != 1:
        raise InputError(f"values must be a list with a number for each item, not shape {value.shape}")
    weight = numbers(weights.toarray() if hasattr(weights, "toarray") else weights, "weights")
    if weight.ndim not in (1, 2) or weight.shape[-1] != len(value):
        raise InputError(f"{len(value)} items need that many weights in each row, not shape {weight.shape}")
    weight, limit = np.atleast_2d(weight), np.atleast_1d(numbers(capacity, "capacities"))
    if limit.shape != (len(weight),):
        raise InputError(f"{len(weight)} row(s) of weights need as many capacities, not shape {limit.shape}")
    if pair_values is None:
        return Knapsack(value, weight, limit)
    read_pairs = _mapping_pairs if isinstance(pair_values, Mapping) else _matrix_pairs
    return Knapsack(value, weight, limit, read_pairs(pair_values, len(value)))


def distinct_pairs(one: Array, other: Array, value: Floats, count: int) -> Pairs:
    """Keep each pair once, whichever way round it is given. Its repeats must agree."""
    first, second = ints(np.minimum(one, other)), ints(np.maximum(one, other))
    keys = first * np.int64(count) + second
    if (keys[1:] > keys[:-1]).all():
        return Pairs(first, second, floats(value))
    _, kept, position = np.unique(keys, return_index=True, return_inverse=True)
    earlier = value[kept][position]
    if (earlier != value).any():
        odd = (earlier != value).argmax()
        pair = f"the pair ({first[odd]}, {second[odd]})"
        raise InputError(f"{pair} counts once, but has the two values {earlier[odd]} and {value[odd]}")
    return Pairs(first[kept], second[kept], value[kept])


def _mapping_pairs(pair_values: Mapping[Any, float], count: int) -> Pairs:
    if not pair_values:
        return NO_PAIRS
    items = indices(list(pair_values), count, "the items of pair_values")
    value = numbers(list(pair_values.values()), "pair_values")
    if items.shape != (len(value), 2) or value.ndim != 1:
        raise InputError("pair_values must map pairs of items (i, j) to numbers")
    return distinct_pairs(items[:, 0], items[:, 1], value, count)


def _matrix_pairs(matrix: Any, count: int) -> Pairs:
    shape, row, column, value = nonzeros(matrix, "pair_values")
    if shape != (count, count):
        raise InputError(f"{count} items need pair_values of shape {(count, count)}, not {shape}")
    row, column, value = row[value != 0], column[value != 0], value[value != 0]
    pairs = distinct_pairs(row, column, value, count)
    above, below = np.count_nonzero(row < column), np.count_nonzero(row > column)
    if above and below and above + below != 2 * np.count_nonzero(pairs.first < pairs.second):
        raise InputError("the two triangles of pair_values disagree: give a symmetric matrix or one triangle")
    return pairs


def random_knapsack(
    n: int,
    *,
    rows: int = 1,
    correlated: bool = False,
    pair_density: float = 0.0,
    mixed_signs: bool = False,
    tightness: float = 0.5,
    seed: int = 0,
) -> Knapsack:
    """A knapsack of n items, with weights and values from 1 to 100.

    Each capacity is the share ``tightness`` of its row's total. A ``correlated`` value is the item's mean
    weight plus 10. The share ``pair_density`` of the pairs has a value, negative for about half of them
    with ``mixed_signs``.
    """
    random = seeded(seed, n=n, rows=rows)
    check_range(1, pair_density=pair_density, tightness=tightness)
    check_size(n * rows, MAX_ENTRIES, "weights")
    weights = floats(random.integers(1, 101, (rows, n)))
    values = np.rint(weights.mean(axis=0)) + 10 if correlated else floats(random.integers(1, 101, n))
    first, second = random_pairs(random, n, pair_density)
    bonus = random.integers(1, 101, len(first)) * (random.choice([-1, 1], len(first)) if mixed_signs else 1)
    pairs = Pairs(ints(first), ints(second), floats(bonus))
    return Knapsack(values, weights, np.floor(tightness * weights.sum(axis=1)), pairs)
