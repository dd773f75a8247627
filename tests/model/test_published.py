from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

from gampo.model.catalog import new_model
from gampo.model.document import Document
from gampo.model.interface import Example

ROWS = [
    ("plum plum fig", "fruit"),
    ("plum pear pear pear fig", "fruit"),
    ("plum fig leek", "fruit"),
    ("leek kale", "greens"),
    ("kale kale kale plum cress", "greens"),
]
LABELS = ("fruit", "greens")


def frequencies(text, vocabulary):
    counts = Counter(text.split())
    return np.array([100 * counts[word] / counts.total() for word in vocabulary])


def scipy_score(label, text, vocabulary):
    table = np.array([frequencies(row, vocabulary) for row, own in ROWS if own == label])
    score = np.log(len(table) / len(ROWS))
    for column, x in zip(np.maximum(table, 0.001).T, frequencies(text, vocabulary), strict=True):
        # With no variation the paper sets M = 0.001, for which the shape is 500.17.
        shape = stats.gamma.fit(column, floc=0)[0] if np.ptp(column) else 500.1666
        rate = shape / column.mean()
        # The model leaves out 1 / x!, which is the same for every class.
        score += stats.nbinom.logpmf(round(x), shape, rate / (1 + rate)) + special.gammaln(x + 1)
    return score


@pytest.mark.parametrize(("estimator", "tolerance"), [("iterative", 1e-5), ("rational", 1e-3)])
@pytest.mark.parametrize(
    ("minimum", "vocabulary"), [(1, "plum fig pear leek kale cress"), (2, "plum fig leek kale")]
)
def test_gamma_poisson_agrees_with_scipy(estimator, tolerance, minimum, vocabulary):
    model, text = (
        new_model("gamma-poisson", LABELS, estimator=estimator, min_term_frequency=minimum),
        "plum kale kale zzqx",
    )
    for row, label in ROWS:
        model.teach([Example(Document(row), label)])
    expected = [scipy_score(label, text, vocabulary.split()) for label in LABELS]
    assert model.class_scores([Document(text)])[0] == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    ("minimum", "expected"),
    [(1, [3 / 4 * (3 / 7) ** 3 * (1 / 14) ** 2, 1 / 4 * (2 / 9) ** 5]), (2, [3 / 4, 1 / 4])],
)
def test_multinomial_gives_the_textbook_example(minimum, expected):
    model = new_model("multinomial", ("china", "other"), min_term_frequency=minimum)
    china = ("Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao")
    model.teach(
        [
            *(Example(Document(text), "china") for text in china),
            Example(Document("Tokyo Japan Chinese"), "other"),
        ]
    )
    scores = model.class_scores([Document("Chinese Chinese Chinese Tokyo Japan")])
    assert np.exp(scores[0]) == pytest.approx(expected)
