"""Exact search: branch and bound on the dual state, and the provers that finish special structures."""
