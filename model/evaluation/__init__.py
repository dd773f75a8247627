"""Judges any method on labelled examples.

predictions = Online().run(lambda: new_method("adaptive", ("ham", "spam")), examples)
summarise(predictions).accuracy
"""

from gampo.model.evaluation.protocols import EvaluationProtocol, KFold, NewMethod, Online, Split
from gampo.model.evaluation.summary import Summary, choose_positive, summarise
from gampo.model.evaluation.trial import Predictions

__all__ = [
    "EvaluationProtocol",
    "KFold",
    "NewMethod",
    "Online",
    "Predictions",
    "Split",
    "Summary",
    "choose_positive",
    "summarise",
]
