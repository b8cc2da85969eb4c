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
    "vertex-cover": Named("Find the lightest set of nodes that touches every edge.", "graph"),
    "max-cut": Named("Split the nodes in two, with the heaviest edges between the sides.", "cuts"),
    "qubo": Named("Minimise a quadratic form over binaries.", "cuts"),
    "p-median": Named("Open p facilities, as near as possible to the customers.", "medians"),
    "capacitated-facility-location": Named("Serve each customer from one facility with room.", "capacitated"),
    "generalized-assignment": Named("Give each job to an agent, within capacities.", "assignments"),
    "resource-allocation": Named("Choose the levels of activities that share resources.", "resources"),
    "portfolio": Named("Buy whole lots of a few assets, at the least variance for a return.", "portfolios"),
    "tsp": Named("Visit each city once, by the shortest tour.", "tsplib"),
    "quadratic-assignment": Named("Place facilities so that flow times distance is least.", "qaplib"),
    "matching": Named("Pair up neighbours, for the greatest weight.", "matchings"),
    "wind-farm": Named("Place turbines so that they lose the least power to wakes.", "wind_roses"),
}
