"""Sums over all the solutions of a model, in place of the best one: marginals and free energies."""
