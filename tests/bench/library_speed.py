"""CPU time per message of the library, beside scikit-learn, River and Vowpal Wabbit.

    python -m tests.bench.library_speed [FOLDER] [--corpus sms r8] [--growth]

Each classifier learns the first half of a corpus and classifies the second. Needs the `bench` extra.
"""

import argparse
import re
from collections import Counter
from functools import partial
from time import process_time

from gampo.model import Classifier
from tests.bench.corpora import DEFAULT_FOLDER, load_examples

CORPORA = ("sms", "enron1", "r8", "20news")
REPEATS = 5
# The peers that take one message at a time are slow, so all of them get only this many.
SINGLE_MESSAGES = 1000
GROWTH = 10
WORD = re.compile(r"\w+")


def microseconds_each(runs, messages):
    """The best of several turns. The runs take turns, so that a busy spell slows all of them."""
    best = [float("inf")] * len(runs)
    for _ in range(REPEATS):
        for index, run in enumerate(runs):
            started = process_time()
            run(messages)
            best[index] = min(best[index], process_time() - started)
    return [1e6 * seconds / len(messages) for seconds in best]


def one_by_one(classify):
    return lambda texts: [classify(text) for text in texts]


def gampo(texts, labels):
    classifier = Classifier(sorted(set(labels)))
    classifier.learn_many(texts, labels, map(str, range(len(texts))))
    return classifier


def scikit_learn(texts, labels):
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    vectoriser = HashingVectorizer(n_features=1 << 18, alternate_sign=False, norm=None)
    return make_pipeline(vectoriser, MultinomialNB()).fit(texts, labels).predict


def river(texts, labels):
    from river import feature_extraction, naive_bayes

    words, model = feature_extraction.BagOfWords(), naive_bayes.MultinomialNB()
    for text, label in zip(texts, labels, strict=True):
        model.learn_one(words.transform_one(text), label)
    return lambda text: model.predict_one(words.transform_one(text))


def vowpal_wabbit(texts, labels):
    from vowpalwabbit import Workspace

    def features(text):
        return "| " + " ".join(WORD.findall(text.lower()))

    numbers = {label: number for number, label in enumerate(Counter(labels), 1)}
    workspace = Workspace(f"--quiet --oaa {len(numbers)}")
    for text, label in zip(texts, labels, strict=True):
        workspace.learn(f"{numbers[label]} {features(text)}")
    return lambda text: workspace.predict(features(text))


def halves(corpus, folder):
    examples = load_examples(corpus, folder)
    texts, middle = [example.document.displayed() for example in examples], len(examples) // 2
    return texts[:middle], [example.label for example in examples[:middle]], texts[middle:]


def print_row(*cells):
    print("| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells) + " |")


def print_header(*names):
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def compare(corpora, folder):
    print_header(
        "µs a message",
        "Batch: gampo",
        "scikit-learn",
        "Ratio",
        "Singly: gampo",
        "River",
        "Vowpal Wabbit",
        "Ratio to the faster",
    )
    for corpus in corpora:
        texts, labels, unseen = halves(corpus, folder)
        ours = gampo(texts, labels)
        batch = microseconds_each([ours.classify_many, scikit_learn(texts, labels)], unseen)
        singles = (ours.classify, river(texts, labels), vowpal_wabbit(texts, labels))
        single = microseconds_each(list(map(one_by_one, singles)), unseen[:SINGLE_MESSAGES])
        print_row(corpus, *batch, batch[1] / batch[0], *single, min(single[1:]) / single[0])


def copies(texts, respell):
    """GROWTH versions of each text, with words of their own if `respell`."""
    return [
        WORD.sub(rf"\g<0>{chr(ord('a') + copy)}", text) if respell else text
        for copy in range(GROWTH)
        for text in texts
    ]


def longer(texts):
    return [" ".join(texts[start : start + GROWTH]) for start in range(len(texts))]


def growth(corpus, folder):
    texts, labels, unseen = halves(corpus, folder)
    cases = {
        "as it is": (texts, labels, unseen),
        "length": (longer(texts), labels, longer(unseen)),
        "lessons": (copies(texts, False), labels * GROWTH, unseen),
        "vocabulary": (copies(texts, True), labels * GROWTH, copies(unseen, True)),
        "labels": (texts, [f"{label}{row % GROWTH}" for row, label in enumerate(labels)], unseen),
    }
    print_header(f"{corpus} at {GROWTH} times the", "µs to learn", "µs to classify")
    for name, (lessons, their_labels, messages) in cases.items():
        (learning,) = microseconds_each([partial(gampo, labels=their_labels)], lessons)
        print_row(name, learning, *microseconds_each([gampo(lessons, their_labels).classify_many], messages))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", default=DEFAULT_FOLDER)
    parser.add_argument("--corpus", nargs="+", default=CORPORA)
    parser.add_argument("--growth", action="store_true", help="time gampo alone on inputs ten times as large")
    arguments = parser.parse_args()
    if arguments.growth:
        for corpus in arguments.corpus:
            growth(corpus, arguments.folder)
    else:
        compare(arguments.corpus, arguments.folder)


if __name__ == "__main__":
    main()
