"""Pictures of results. matplotlib loads when one is drawn."""

from mapopt.plot.agreements import plot_consensus
from mapopt.plot.bounds import plot_bounds
from mapopt.plot.comparisons import plot_profile, plot_times
from mapopt.plot.results import plot_result, plot_solution

__all__ = ["plot_bounds", "plot_consensus", "plot_profile", "plot_result", "plot_solution", "plot_times"]
