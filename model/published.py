"""The published gamma-Poisson classifier and multinomial naive Bayes."""

from typing import Literal

import numpy as np

from gampo.model.arrays import Floats, Ints
from gampo.model.contribution import FIXED_POINT_ONE, NORMAL_LENGTH, PROPORTIONAL, RAW
from gampo.model.statistics import LESSONS
from gampo.model.streaming import StreamingModel
from gampo.model.text import TermCounts

Estimator = Literal["rational", "iterative"]
EPSILON = 0.001


def gamma_shape(spread: Floats, estimator: Estimator) -> Floats:
    from scipy.special import digamma, polygamma

    m = spread
    if estimator == "rational":
        low = (0.5000876 + 0.1648852 * m - 0.0544274 * m * m) / m
        return np.where(
            m <= 0.5772,
            low,
            (8.898919 + 9.059950 * m + 0.9775373 * m * m) / (m * (17.79728 + 11.968477 * m + m * m)),
        )
    alpha = 0.5 / m
    for _ in range(4):
        alpha = 1 / (
            1 / alpha
            + (np.log(alpha) - digamma(alpha) - m) / (alpha * alpha * (1 / alpha - polygamma(1, alpha)))
        )
    return alpha


class _Published(StreamingModel):
    vocabulary = "paper"
    _keys: Ints | None = None

    def _changed(self) -> None:
        self._keys = None

    def _refresh(self) -> Ints:
        if self._keys is None:
            keys, offsets, cells = self.statistics.table()
            sums = np.zeros((3, len(keys), len(self.labels)))
            rows = np.repeat(np.arange(len(keys)), np.diff(offsets))
            sums[:, rows, cells["label"]] = (
                cells["documents"],
                cells["sum_x"] / FIXED_POINT_ONE,
                cells["sum_log_x"] / FIXED_POINT_ONE,
            )
            kept = sums[0].sum(axis=1) >= self.min_term_frequency
            self._keys = keys[kept]
            lessons = np.maximum(1, self.statistics.classes[:, LESSONS])
            self._base = np.log(lessons / lessons.sum()) + self._fit(lessons, *sums[:, kept])
        return self._keys

    def _term_scores(self, counted: TermCounts) -> Floats:
        keys = self._refresh()
        shares = np.zeros((len(counted.keys), len(self.labels)))
        if len(keys):
            rows = np.minimum(np.searchsorted(keys, counted.keys), len(keys) - 1)
            known = keys[rows] == counted.keys
            shares[known] = self._present(rows[known], counted.where(known))
        return shares

    def _scores(self, counted: TermCounts) -> Floats:
        shares = self._term_scores(counted)
        return self._base + np.array(
            [shares[a:b].sum(axis=0) for a, b in zip(counted.offsets[:-1], counted.offsets[1:], strict=True)]
        ).reshape(-1, len(self.labels))


class MultinomialModel(_Published):
    weighting = RAW

    def _fit(self, lessons, documents, sum_x, sum_log_x):
        self._log_probabilities = np.log((sum_x + 1) / (sum_x + 1).sum(axis=0))
        return 0.0

    def _present(self, rows, counted):
        return self._log_probabilities[rows] * counted.counts[:, None]


class GammaPoissonModel(_Published):
    weighting = PROPORTIONAL
    estimator: Estimator = "rational"

    def _fit(self, lessons, documents, sum_x, sum_log_x):
        mean = (sum_x + (lessons - documents) * EPSILON) / lessons
        spread = np.log(mean) - (sum_log_x + (lessons - documents) * np.log(EPSILON)) / lessons
        self._alpha = gamma_shape(np.where(spread < 1e-5, 0.001, spread), self.estimator)
        self._beta = self._alpha / mean
        return -(self._alpha * np.log1p(1 / self._beta)).sum(axis=0)

    def _present(self, rows, counted):
        from scipy.special import gammaln

        owners = np.repeat(np.arange(len(counted.offsets) - 1), np.diff(counted.offsets))
        x = (NORMAL_LENGTH * counted.counts / np.bincount(owners, counted.counts)[owners])[:, None]
        alpha = self._alpha[rows]
        return gammaln(x + alpha) - gammaln(alpha) - x * np.log1p(self._beta[rows])
