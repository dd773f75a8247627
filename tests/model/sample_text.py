"""Seeded, made-up messages: each label has words of its own, mixed with words that all labels share."""

from itertools import product
from random import Random

from gampo.model.document import Document
from gampo.model.interface import Example

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(pair) for pair in product(SYLLABLES, repeat=2)]
SHARED_WORDS = 1000
WORDS_PER_LABEL = 150


def text_of(label_index, random, words=30, own_share=0.4):
    own = WORDS[SHARED_WORDS + label_index * WORDS_PER_LABEL :][:WORDS_PER_LABEL]
    return " ".join(
        random.choice(own) if random.random() < own_share else WORDS[random.randrange(SHARED_WORDS)]
        for _ in range(words)
    )


def examples_of(labels, count, seed=0, **options):
    random = Random(seed)
    indices = [number % len(labels) for number in range(count)]
    random.shuffle(indices)
    return [Example(Document(text_of(index, random, **options)), labels[index]) for index in indices]


def documents_of(examples):
    return [example.document for example in examples]


def error_rate(model, examples):
    labels = model.classify(documents_of(examples)).labels
    return sum(label != example.label for label, example in zip(labels, examples, strict=True)) / len(
        examples
    )
