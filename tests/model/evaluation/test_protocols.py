"""What each protocol shows a model, and when."""

from collections import Counter

import numpy as np
import pytest

from gampo.model.document import Document
from gampo.model.evaluation import KFold, Online, Split, summarise
from gampo.model.evaluation.curves import learning_curve
from gampo.model.interface import Example, Verdicts
from gampo.model.methods import new_method


def stream(labels):
    return [Example(Document(str(row)), label) for row, label in enumerate(labels)]


class Witness:
    """Calls everything `a`, and notes what it had been taught when it classified each row."""

    labels = ("a", "b")

    def __init__(self):
        self.lessons, self.rehearsed, self.known = [], [], {}

    def teach(self, examples, *, rehearse=False):
        self.lessons.extend(examples)
        self.rehearsed.append(rehearse)

    def class_scores(self, documents):
        for document in documents:
            self.known[int(document.text)] = [int(lesson.document.text) for lesson in self.lessons]
        return np.tile([1.0, 0.0], (len(documents), 1))


class StreamingWitness(Witness):
    def classify(self, documents):
        count = len(self.class_scores(documents))
        return Verdicts(["a"] * count, [0.9] * count, [1.0] * count, [False] * count)


def witnessed(protocol, examples, kind=StreamingWitness):
    witnesses = []

    def new():
        witnesses.append(kind())
        return witnesses[-1]

    protocol.run(new, examples)
    return [witness for witness in witnesses if witness.known]


@pytest.mark.parametrize("delay", [0, 1, 3, 50])
def test_online_knows_exactly_the_labels_that_have_arrived(delay):
    (witness,) = witnessed(Online(delay=delay), stream("ab" * 15))
    assert witness.known == {row: list(range(row - delay)) for row in range(30)}
    assert not any(witness.rehearsed)


@pytest.mark.parametrize("delay", [0, 7])
def test_a_refitting_method_is_taught_in_few_steps_and_never_early(delay):
    (witness,) = witnessed(Online(delay=delay), stream("ab" * 1000), Witness)
    assert len(witness.rehearsed) < 90
    assert sorted(witness.known) == list(range(2000))
    assert all(
        0.9 * (row - delay) <= len(known) <= max(0, row - delay) for row, known in witness.known.items()
    )


def test_mistakes_only_teaches_the_warm_up_and_then_mistakes_that_do_not_calibrate():
    (witness,) = witnessed(Online(mistakes_only=True, warm_up=2), stream("abaabba"))
    taught = [(lesson.document.text, lesson.calibrates) for lesson in witness.lessons]
    assert taught == [("0", True), ("1", True), ("4", False), ("5", False)]


def test_noise_changes_a_seeded_share_of_lessons_and_none_of_the_truth():
    examples = stream("aaab" * 50)
    reported = Online(noise=0.1).reported(examples)
    assert sum(one != other for one, other in zip(examples, reported, strict=True)) == 20
    assert reported == Online(noise=0.1).reported(examples) != Online(noise=0.1, seed=1).reported(examples)
    assert witnessed(Online(noise=0.1), examples)[0].lessons == reported[:-1]
    assert summarise(Online(noise=0.1).run(StreamingWitness, examples)).accuracy == 0.75


def test_folds_are_stratified_and_test_every_row_once_on_a_model_of_the_others():
    examples = stream("a" * 40 + "b" * 10)
    witnesses = witnessed(KFold(folds=5), examples)
    assert sorted(row for witness in witnesses for row in witness.known) == list(range(50))
    for witness in witnesses:
        assert Counter(examples[row].label for row in witness.known) == {"a": 8, "b": 2}
        assert all(known == sorted(set(range(50)) - set(witness.known)) for known in witness.known.values())
        assert witness.rehearsed == [True]


def test_folds_follow_the_seed():
    def first_fold(seed):
        return next(KFold(seed=seed).partitions(stream("ab" * 50)))[1].tolist()

    assert first_fold(0) == first_fold(0) != first_fold(1)


def test_split_trains_on_the_start_and_scores_only_the_rest():
    examples = stream("bbbbbbb" + "aab")
    (witness,) = witnessed(Split(), examples)
    assert witness.known == {row: list(range(7)) for row in (7, 8, 9)}
    predictions = Split().run(StreamingWitness, examples)
    assert [verdict.label for verdict in predictions.verdicts] == [None] * 7 + ["a"] * 3
    assert (summarise(predictions).tested, summarise(predictions).errors) == (3, 1)


@pytest.mark.parametrize("name", ["adaptive", "beta-binomial"])
def test_a_missing_verdict_is_an_error_and_ranks_as_neutral(name):
    lessons = [("plum voucher", "spam"), ("budget agenda", "ham")] * 3
    examples = [Example(Document(text), label) for text, label in lessons]
    predictions = Online().run(lambda: new_method(name, ("ham", "spam")), examples)
    summary = summarise(predictions)
    assert (summary.errors, summary.no_verdict) == (2, 2)
    assert np.sign(predictions.routing[:, 1]).tolist() == [0, 0, 1, -1, 1, -1]


def test_learning_curves_give_the_error_by_stretch_or_by_training_size():
    examples = stream("b" * 10 + "a" * 30)
    online = learning_curve(Online(), Witness, examples, Online().run(Witness, examples))
    assert (online.x.tolist(), online.y.tolist()) == (list(range(2, 41, 2)), [1] * 5 + [0] * 15)

    examples = stream("ab" * 32 + "aaab" * 16)
    split = Split(train_share=0.5)
    held_out = learning_curve(split, Witness, examples, split.run(Witness, examples))
    assert (held_out.x.tolist(), held_out.y.tolist()) == ([2, 4, 8, 16, 32, 64], [0.25] * 6)


@pytest.mark.parametrize(
    ("protocol", "settings"),
    [
        (Online, {"delay": -1}),
        (Online, {"noise": float("nan")}),
        (KFold, {"folds": 1}),
        (Split, {"train_share": 1}),
    ],
)
def test_impossible_settings_are_refused(protocol, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        protocol(**settings)


def test_a_shuffled_stream_is_still_classified_before_it_is_learnt():
    protocol = Online(shuffle=True, mistakes_only=True, warm_up=20)
    (witness,) = witnessed(protocol, stream("a" * 10 + "b" * 10))
    order = list(witness.known)
    assert sorted(order) == list(range(20)) != order
    assert all(witness.known[row] == order[:position] for position, row in enumerate(order))
