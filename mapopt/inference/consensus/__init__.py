"""Agents that agree through prices: dual decomposition, and belief consensus on top of it."""
