import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PRINTS = {
    "stereo_pair": r"potts: \w+, \d\.\d+% wrong\nlinear: .*\nquadratic: ",
    "three_problems": r"knapsack: optimal 16 .*\nfacilities: optimal 18 .*\nindependent set: optimal 4 ",
    "protein_design": r"unconstrained: ELELLKLE\nEFKFVELK -7.54 optimal 11E1 .*\nEFKLVEFK -7.52 optimal",
    "what_if": r"(?s)151: bridge.*true gain 0 .* 8.8.*costs 12: .*conflict: budget; fix depot; bridge >=",
    "choose_projects": r"optimal\nobjective  3160 .*(\n.*)+\nstaff +69 +<= 70 +1 ",
    "place_depots": r"(?s)optimal\n.*open depots +3 +<= 3 .*longest trip: 4[0-4]\d km",
    "pick_from_a_graph": r"without a clash: 30 \(Biology.*\n.*all clash: 3 .*\n.*to move: 7 ",
    "delivery_tour": r"shortest: 4.*\nwithin the tolls: .*\nwith short legs between: .* optimal",
    "wards_and_pairs": r"walking: \d+, A entrance.*\npairs: 15, ",
    "investing": r"(?s)least variance: .*6 points, all optimal",
    "layout": r"30 turbines: 14,\d\d\d kW .*\nnone in the south-west: ",
    "planning": r"(?s)2 medians: .*capacities: .*assignment: optimal .*allocation: optimal ",
    "fault_diagnosis": r"(?s)together: leak at the school\n.*school +0\.27\d+ +(0\.97\d+) +\1\n",
    "own_model": r"optimal 13 \{'hill': '\w+', 'town'",
    "scoring_rule": r"sontag: bound \d.*\nundecided: bound \d",
    "five_constraints": r"bisection: .*\nAD3: .*\(0\.0\d+% above.*\ncutting planes: .*\(0\.0\d+% above",
}
DRAWN = {
    "fault_diagnosis",
    "investing",
    "layout",
    "delivery_tour",
    "choose_projects",
    "place_depots",
    "stereo_pair",
    "scoring_rule",
    "five_constraints",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_prints_its_answer_and_writes_only_its_picture(path, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(PRINTS[path.stem], capsys.readouterr().out)
    assert [file.name for file in tmp_path.iterdir()] == [f"{path.stem}.png"] * (path.stem in DRAWN)
