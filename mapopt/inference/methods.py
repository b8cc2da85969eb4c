"""The methods of ``marginals``, and what the ``log_z`` of each one is. This file imports no kernels."""

LOG_Z = {
    "exact": "exact",
    "bp": "estimate",
    "max-product": None,
    "mean-field": "lower bound",
    "tap": "estimate",
    "bethe": "estimate",
    "trw": "upper bound",
}
METHODS = "auto", *LOG_Z
SCHEDULES = "sequential", "parallel"
