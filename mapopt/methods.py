"""Where each method lives, as ``module:function``. Each takes a ``Goal``, and loads only when it runs."""

METHODS = {
    "auto": "mapopt.auto:auto",
    "mplp": "mapopt.relaxation:mplp",
    "lp": "mapopt.relaxation:lp",
    "pursuit": "mapopt.relaxation:pursuit",
    "highs-lp": "mapopt.highs:highs_lp",
    "highs": "mapopt.highs:highs",
}
