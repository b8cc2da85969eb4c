"""Models, expressions and results, in the user's own sense, names and units. Nothing here solves."""

from mapopt.model.expressions import Constraint, Expression
from mapopt.model.model import Model
from mapopt.model.result import Result, Trace, TracePoint
from mapopt.model.variables import Variable, Variables

__all__ = ["Constraint", "Expression", "Model", "Result", "Trace", "TracePoint", "Variable", "Variables"]
