"""Loads or compiles the kernels before an instance is ready, so that no message waits for it."""

from gampo.daemon.config.schema import DEFAULT_MODEL
from gampo.model.catalog import new_model
from gampo.model.contribution import word_statistics
from gampo.model.document import Document
from gampo.model.interface import Example
from gampo.model.text import spell_words


def warm_up() -> None:
    labels = ("one", "other")
    documents = [Document(label) for label in labels]
    model = new_model(DEFAULT_MODEL, labels)
    contributions = model.teach(list(map(Example, documents, labels)))
    model.classify(documents)
    model.subtract(contributions)
    model.add(contributions)
    word_statistics(contributions)
    spell_words(documents)
