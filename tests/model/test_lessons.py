"""A model is the sum of its lessons."""

import math
from collections import defaultdict
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gampo.model.catalog import STREAMING_MODELS, new_model
from gampo.model.core.contribution import FIXED_POINT_ONE, join_checked, word_statistics
from gampo.model.core.table import CELL, REVISION, SIZE_BITS, SIZE_MASK, USED_CELLS
from gampo.model.document import Document
from gampo.model.interface import LONE, SHARED, WITHHELD, Example
from gampo.model.text.tokeniser import spell_words
from tests.model.sample_text import WORDS, documents_of, examples_of

LABELS = ("ham", "spam", "news", "bills", "travel", "work")
PROBES = documents_of(examples_of(LABELS, 12, seed=9, words=70))
every_model = pytest.mark.parametrize("name", STREAMING_MODELS)


def in_order(table):
    """Sorted keys, the offsets of each one's cells, and the cells."""
    live = table.slots[table.slots[:, 0] != 0]
    keys, blocks = live[np.argsort(live[:, 0])].T
    sizes = blocks & SIZE_MASK
    offsets = np.concatenate(([0], np.cumsum(sizes)))
    places = np.repeat((blocks >> SIZE_BITS) - offsets[:-1], sizes) + np.arange(offsets[-1])
    return keys, offsets, table.cells[places]


def state(model):
    arrays = (*in_order(model.table), model.table.classes[:, :REVISION], model.table.outcomes)
    return [array.tolist() for array in arrays], model.term_count, model.used_bytes


def rebuilt(name, contributions, labels=LABELS):
    model = new_model(name, labels)
    model.add(contributions)
    return model


lessons = st.builds(
    Example,
    st.lists(st.sampled_from(WORDS[:12]), max_size=8).map(" ".join).map(Document) | st.sampled_from(PROBES),
    st.sampled_from(LABELS),
    st.booleans(),
    scope=st.sampled_from([SHARED, LONE, WITHHELD]),
)
actions = st.tuples(st.lists(lessons, max_size=4), st.booleans()) | st.integers(0, 99)


@every_model
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(actions, min_size=4, max_size=20), st.randoms())
def test_statistics_equal_the_sum_of_the_surviving_lessons(name, history, random):
    model, surviving = new_model(name, LABELS), []
    for action in history:
        if isinstance(action, tuple):
            surviving += model.teach(action[0], rehearse=action[1])
        elif surviving and action % 3 == 0:
            for at, revised in model.revisit(surviving, action).items():
                surviving[at] = revised
        elif surviving:
            model.subtract([surviving.pop(action % len(surviving))])
        model.classify(PROBES[:1])
    random.shuffle(surviving)
    fresh = rebuilt(name, surviving)
    assert state(fresh) == state(model)
    assert fresh.classify(PROBES) == model.classify(PROBES)
    model.subtract(surviving)
    assert state(model) == state(new_model(name, LABELS))


@every_model
def test_a_restart_between_two_lessons_changes_nothing(name):
    examples = examples_of(LABELS, 300)
    running = new_model(name, LABELS)
    restarted = rebuilt(name, running.teach(examples[:200]))
    assert restarted.teach(examples[200:]) == running.teach(examples[200:])
    assert restarted.classify(PROBES) == running.classify(PROBES)


@every_model
def test_subtracting_may_come_before_adding(name):
    contributions = new_model(name, LABELS).teach(examples_of(LABELS, 60))
    model = rebuilt(name, contributions[:30])
    model.subtract(contributions[40:])
    model.add(contributions[30:])
    assert state(model) == state(rebuilt(name, contributions[:40]))


@every_model
def test_scores_do_not_depend_on_the_batch(name):
    model = new_model(name, LABELS)
    model.teach(examples_of(LABELS, 200))
    documents = [*PROBES, Document(""), *documents_of(examples_of(LABELS, 300, seed=3, words=5))]
    assert list(model.classify(documents).rows()) == [next(model.classify([one]).rows()) for one in documents]


@every_model
def test_classifying_unknown_words_twice_gives_one_score_and_changes_nothing(name):
    model = new_model(name, LABELS)
    model.teach(examples_of(LABELS, 30))
    before = state(model)
    assert model.classify([Document("zzqx")]) == model.classify([Document("zzqx")])
    assert state(model) == before


@every_model
def test_a_label_can_be_appended_without_changing_verdicts(name):
    model = new_model(name, LABELS[:2])
    contributions = model.teach(examples_of(LABELS[:2], 60))
    wider = rebuilt(name, contributions, LABELS)
    assert wider.classify(PROBES).labels == model.classify(PROBES).labels
    assert wider.classify(PROBES).scores == model.classify(PROBES).scores


def test_memory_levels_off_on_an_endless_stream_of_new_words():
    model, kept, allocated = new_model("adaptive", LABELS), [], []
    for batch in range(30):
        texts = [" ".join(f"w{batch}x{row}x{word}" for word in range(50)) for row in range(12)]
        kept.append(model.teach([Example(Document(text), LABELS[row % 6]) for row, text in enumerate(texts)]))
        if len(kept) > 5:
            model.subtract(kept.pop(0))
        allocated.append(model.table.slots.nbytes + model.table.usage[USED_CELLS] * CELL.itemsize)
    assert allocated[-1] <= 1.3 * allocated[9]
    assert allocated[-1] < 2.5 * model.used_bytes


def test_word_statistics_are_the_three_sums_of_the_formula():
    rows = [("plum plum fig", "ham"), ("plum pear pear pear", "ham"), ("plum", "spam")]
    examples = [Example(Document(text), label) for text, label in rows]
    expected = defaultdict(lambda: np.zeros(3))
    for text, label in rows:
        for word in set(text.split()):
            x = 100 * text.split().count(word) / len(text.split())
            expected[word, label] += 1, x, math.log(x)
    sums = word_statistics(new_model("gamma-poisson", LABELS).teach(examples))
    spelling = spell_words(documents_of(examples))
    found = {
        (spelling[key], LABELS[label]): (documents, x / FIXED_POINT_ONE, log_x / FIXED_POINT_ONE)
        for key, label, documents, x, log_x in zip(*(column.tolist() for column in sums), strict=True)
    }
    assert found == {key: pytest.approx(tuple(value), abs=1e-5) for key, value in expected.items()}


def test_word_statistics_cover_exactly_the_spelt_words():
    document = Document("plum £5 免费 win.example/x", {"subject": "ripe fig", "sender": "a.example"})
    contributions = new_model("adaptive", LABELS).teach([Example(document, "ham")])
    assert sorted(word_statistics(contributions).keys.tolist()) == sorted(spell_words([document]))
    assert not any(" " in word for word in spell_words([document]).values())


def test_the_largest_contribution_is_under_100_kb():
    document = Document("".join(map(chr, range(0x4E00, 0x9F00))))
    (contribution,) = new_model("adaptive", LABELS).teach([Example(document, "ham")])
    assert 90_000 < len(contribution) < 100_000


def test_unusable_bytes_are_refused_with_the_cause():
    model = new_model("adaptive", LABELS)
    (good,) = model.teach([Example(Document("plum"), LABELS[-1])])
    before = state(model)
    for data, cause in [
        (b"", "length"),
        (good[:-1], "length"),
        (good + b"x", "length"),
        (b"\x09" + good[1:], "format"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.add([good, data])
    with pytest.raises(ValueError, match="label"):
        join_checked([good], len(LABELS) - 1)
    assert state(model) == before


@every_model
def test_damaged_bytes_are_refused_or_harmless(name):
    model, random, refused = new_model(name, LABELS), Random(0), 0
    contributions = model.teach(examples_of(LABELS, 40, words=3))
    before = state(model)
    for _ in range(400):
        damaged = bytearray(random.choice(contributions))
        damaged[random.randrange(len(damaged))] = random.choice([0, 1, 127, 255])
        try:
            join_checked([bytes(damaged)], len(LABELS))
        except ValueError:
            refused += 1
            continue
        model.add([bytes(damaged)])
        assert np.isfinite(model.classify(PROBES[:3]).scores).all()
        model.subtract([bytes(damaged)])
    assert 0 < refused < 400
    assert state(model) == before
