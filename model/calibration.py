"""From a winner's lead to the probability that it is right."""

import numpy as np

from gampo.model.arrays import Floats, Ints
from gampo.model.statistics import LEAD_BINS


def curves(outcomes: Ints) -> Floats:
    leads = (np.arange(LEAD_BINS) + 0.5) / 16
    prior = 1 / (1 + np.exp(-3 * leads))
    pooled = outcomes.sum(axis=0)
    return np.maximum.accumulate((pooled[:, 1] + 10 * prior) / (pooled.sum(axis=1) + 10))
