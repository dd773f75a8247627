"""Three ways to choose each class's distinguishing terms, from "A Simple Probabilistic Approach to
Classification and Routing" (1996). Matrices have a row per class and a column per term.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gampo.model.arrays import Floats
from gampo.model.methods.batch import divide

Selection = Literal["all", "top", "majority"]
Chosen = NDArray[np.bool_]


def select_terms(frequencies: Floats, selection: Selection, top: int, mass: float) -> Chosen:
    if selection == "top":
        return _top_of_one_class_only(frequencies, top)
    if selection == "majority":
        return _likelier_than_in_all_others(frequencies, mass)
    return frequencies > 0


def _top_of_one_class_only(frequencies: Floats, top: int) -> Chosen:
    in_top = np.zeros(frequencies.shape, np.bool_)
    np.put_along_axis(in_top, np.argsort(-frequencies, axis=1, kind="stable")[:, :top], True, axis=1)
    in_top &= frequencies > 0
    chosen: Chosen = in_top & (in_top.sum(axis=0) == 1)
    return chosen


def _likelier_than_in_all_others(frequencies: Floats, mass: float) -> Chosen:
    """Likeliest first, until the chosen terms make up at least `mass` of the class's words."""
    probabilities = divide(frequencies, frequencies.sum(axis=1, keepdims=True))
    chosen: Chosen = 2 * probabilities > probabilities.sum(axis=0)
    for row, shares in zip(chosen, probabilities, strict=True):
        candidates = np.flatnonzero(row)
        ranked = candidates[np.argsort(-shares[candidates], kind="stable")]
        row[ranked[np.searchsorted(np.cumsum(shares[ranked]), mass) + 1 :]] = False
    return chosen
