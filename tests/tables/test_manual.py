import re
import shlex
import shutil
from pathlib import Path

import pytest

from mapopt.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=["tables", "pictures"])
def blocks(request, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "problems", tmp_path / "problems")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / f"docs/{request.param}.md").read_text(encoding="utf-8")
    return lambda language: "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def test_the_code_prints_what_its_comments_say(blocks, capsys):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    exec(code := blocks("python"), {})
    pyplot.close("all")
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)


def test_the_commands_prove_their_answers_and_write_their_files(blocks, capsys):
    for line in blocks("sh").replace("\\\n", "").splitlines():
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line)[1:])
        assert (stop.value.code, "optimal" in capsys.readouterr().out) == (0, True)
        assert all(Path(name).exists() for name in re.findall(r"\S+\.(?:csv|png|geojson)", line))
