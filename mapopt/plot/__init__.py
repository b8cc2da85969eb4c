"""Pictures of results. matplotlib loads when one is drawn."""

from mapopt.plot.bounds import plot_bounds
from mapopt.plot.results import plot_result, plot_solution

__all__ = ["plot_bounds", "plot_result", "plot_solution"]
