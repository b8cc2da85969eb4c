"""The engine's form of a model: a factor graph of flat arrays, with one file for each kind of factor."""
