"""The default model: gamma-Poisson evidence plus a learned correction."""

import numpy as np

from gampo.model.arrays import Bytes, Floats, Ints
from gampo.model.compiler import compiled
from gampo.model.contribution import (
    DAMPED,
    FIXED_POINT_ONE,
    HEADER,
    HEADER_BYTES,
    LEAD_ONE,
    MAX_U16,
    STEP_ONE,
    WEIGHT_ONE,
    damp,
)
from gampo.model.statistics import BIAS, LESSONS, cell_range, find_slot
from gampo.model.streaming import StreamingModel, encode
from gampo.model.text import TermCounts


@compiled
def _score(
    slots: Ints,
    cells: np.ndarray,
    classes: Ints,
    offsets: Ints,
    keys: Ints,
    counts: Ints,
    evidence_share: float,
    detail: bool,
) -> tuple[Floats, Floats, Floats]:
    k = len(classes)
    scores = np.zeros((len(offsets) - 1, k))
    weights = np.zeros(len(keys))
    shares = np.zeros((2, len(keys) if detail else 1, k))
    lessons = 0
    for c in range(k):
        lessons += classes[c, LESSONS]
    df, mean, logs, w, e, es = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
    for d in range(len(offsets) - 1):
        es[:] = 0
        total = square = 1e-30
        for j in range(offsets[d], offsets[d + 1]):
            first, end = cell_range(slots, find_slot(slots, keys[j]))
            df[:] = mean[:] = logs[:] = w[:] = e[:] = 0
            seen = average = centre = strongest = 0.0
            for cell in cells[first:end]:
                c = cell["label"]
                df[c], logs[c] = cell["documents"], cell["sum_log_x"] / FIXED_POINT_ONE
                mean[c] = cell["sum_x"] / FIXED_POINT_ONE / (max(0, classes[c, LESSONS]) + 1)
                w[c] = cell["weight"] / (STEP_ONE * WEIGHT_ONE)
                seen += df[c]
                average += mean[c] / k
            if seen > 0:
                mix = 0.15 + 0.85 / (1 + seen * seen)
                for c in range(k):
                    n = max(0, classes[c, LESSONS]) + 1
                    mu = (1 - mix) * mean[c] + mix * average
                    spread = max(0.05, np.log(mu + 0.001) - (logs[c] + (n - df[c]) * np.log(0.001)) / n)
                    e[c] = -np.log(1 / mu + 2 * spread / (1 + spread / 3) ** 0.5)
                    centre += e[c] / k
                for c in range(k):
                    e[c] -= centre
                    strongest = max(strongest, abs(e[c]))
            u = damp(counts[j]) * (np.log((lessons + 2) / (seen + 1)) + 0.3) * np.sqrt(0.25 + strongest)
            weights[j] = u
            total += u
            square += u * u
            for c in range(k):
                es[c] += u * e[c]
                scores[d, c] += u * w[c]
                if detail:
                    shares[0, j, c], shares[1, j, c] = u * e[c], u * w[c]
        norm = np.sqrt(square)
        for j in range(offsets[d], offsets[d + 1]):
            weights[j] /= norm
            for c in range(k if detail else 0):
                shares[0, j, c] = evidence_share * shares[0, j, c] / total + shares[1, j, c] / norm
        for c in range(k):
            scores[d, c] = (
                scores[d, c] / norm
                + evidence_share * es[c] / total
                + 0.01 * classes[c, BIAS] / STEP_ONE
                - (0.5 if k > 2 else 0)
            )
    return scores, weights, shares[0]


class AdaptiveModel(StreamingModel):
    vocabulary = "all"
    weighting = DAMPED
    evidence = correction = True

    def _run(self, counted: TermCounts, detail: bool = False) -> tuple[Floats, Floats, Floats]:
        statistics = self.statistics
        return _score(
            statistics.slots, statistics.cells, statistics.classes, *counted, 0.5 * self.evidence, detail
        )

    def _scores(self, counted: TermCounts) -> Floats:
        return self._run(counted)[0]

    def _term_scores(self, counted: TermCounts) -> Floats:
        return self._run(counted, True)[2]

    def _lesson(self, counted: TermCounts, label: int, calibrates: bool) -> Bytes:
        (scores,), weights, _ = self._run(counted)
        signs = np.where(np.arange(len(scores)) == label, 1.0, -1.0)
        steps = signs * np.maximum(0, 1 - signs * scores) / 1.25 * self.correction
        data = encode(DAMPED, label, steps, counted.keys, counted.counts, weights)
        if calibrates and np.count_nonzero(self.statistics.classes[:, LESSONS]) > 1:
            header = data[:HEADER_BYTES].view(HEADER)
            header["predicted"], header["lead"] = (
                scores.argmax(),
                min(MAX_U16, np.diff(np.sort(scores))[-1] * LEAD_ONE),
            )
        return data
