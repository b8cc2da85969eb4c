"""Where each method lives, as ``module:function``. Each takes a ``Goal``, and loads only when it runs."""

METHODS = {
    "auto": "mapopt.auto:auto",
    "mplp": "mapopt.relaxation:mplp",
    "lp": "mapopt.relaxation:lp",
    "pursuit": "mapopt.relaxation:pursuit",
    "highs-lp": "mapopt.highs:highs_lp",
    "highs": "mapopt.highs:highs",
    "subgradient": "mapopt.rivals.subgradient:subgradient",
    "ad3": "mapopt.rivals.ad3:ad3",
    "cutting-plane": "mapopt.rivals.cutting_plane:cutting_plane",
    "max-product": "mapopt.inference.decoding:max_product",
    "qp": "mapopt.rivals.qp:qp",
}
