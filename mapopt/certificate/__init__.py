"""Certificates of bounds. ``checker`` stands alone, so nothing of the solver may be imported here."""
