from itertools import product

import numpy as np
import pytest

import mapopt


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(content, problem=None, name="input", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return mapopt.read(tmp_path / name, problem, **options)

    return read


@pytest.fixture
def scores():
    """The objective of each feasible assignment."""

    def scores(model):
        assignments = product(*map(range, np.diff(model.start)))
        return {labels: value for labels in assignments if (value := model.evaluate(labels)) is not None}

    return scores
