"""Three questions about a graph of courses whose hours clash."""

from pathlib import Path

import mapopt
from mapopt import problems, tables

SAMPLES = Path(__file__).parent.parent / "problems"

graph = tables.read_graph(SAMPLES / "clashes.csv", SAMPLES / "courses.csv", weight="credits")
questions = {
    "most credits without a clash": problems.independent_set(graph),
    "most courses that all clash": problems.clique(graph, weight=None),
    "fewest courses to move": problems.vertex_cover(graph, weight=None),
}
for question, model in questions.items():
    result = mapopt.solve(model)
    print(f"{question}: {result.objective:g} ({', '.join(result.solution['selected'])})")
