"""Solve with rows that are added as they are broken: lazy constraints, and cuts on degree rows."""
