"""``mapopt vertex-cover``."""

from mapopt.cli.problems.independent_set import GraphFile


class Arguments(GraphFile):
    """The same as those of an independent set."""
