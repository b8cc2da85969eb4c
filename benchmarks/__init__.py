"""Races against other solvers, and checks against published values. Run as ``python -m benchmarks.NAME``."""
