"""Other methods from the literature, on the same relaxation as ``lp``.

Each moves the numbers of one dual state in its own way. The bound is always that state's evaluation,
so it is valid however far the method is from converging.
"""
