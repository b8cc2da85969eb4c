"""Pictures of results. matplotlib loads when one is drawn."""

from mapopt.plot.bounds import plot_bounds

__all__ = ["plot_bounds"]
