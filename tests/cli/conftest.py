from pathlib import Path
from types import SimpleNamespace

import pytest

from mapopt.cli import main


@pytest.fixture
def root():
    return Path(__file__).parents[2]


@pytest.fixture
def run(capsys, root, tmp_path, monkeypatch):
    """Run a command in an empty folder; ``problems/`` leads to the sample files."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        words = [str(root / word) if word.startswith("problems/") else word for word in line.split()]
        with pytest.raises(SystemExit) as stop:
            main([*words, *more])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
