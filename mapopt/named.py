"""The named problems. This imports nothing, so that the command line's help is quick."""

from typing import NamedTuple


class Named(NamedTuple):
    summary: str
    formats: str | None  # the module of mapopt.formats whose ``FILES`` has this problem


PROBLEMS = {
    "knapsack": Named("Choose the most valuable items within capacities.", "knapsack"),
    "facility-location": Named("Open facilities, and serve each customer from one.", "facility"),
    "independent-set": Named("Find the heaviest set of nodes with no edge among them.", "graph"),
    "clique": Named("Find the heaviest set of nodes that are all joined.", "graph"),
}
