"""Loads or compiles the kernels before an instance is ready, so that no message waits for it."""

from gampo.model.catalog import DEFAULT_MODEL, new_model
from gampo.model.core.contribution import word_statistics
from gampo.model.document import Document
from gampo.model.interface import LONE, Example
from gampo.model.text.tokeniser import spell_words
from gampo.model.watches.definition import WATCH_LABELS, Watch
from gampo.model.watches.simulation import replay
from gampo.model.watches.watch_set import WatchSet


def warm_up(with_watches: bool = True) -> None:
    documents = [Document("one story"), Document("another tale")]
    examples = list(map(Example, documents, WATCH_LABELS))
    model = new_model(DEFAULT_MODEL, WATCH_LABELS)
    contributions = model.teach(examples, rehearse=True)
    model.classify(documents)
    model.hold_opinions("", documents[0], {"user": (WATCH_LABELS[0], 0)})
    model.classify(documents, ["user", None])
    model.teach([examples[0]._replace(user="user", scope=LONE)])
    model.subtract(contributions)
    model.add(contributions)
    word_statistics(contributions)
    spell_words(documents)
    if with_watches:
        watch_set = WatchSet({"watch": Watch('"one story"', about="tale")})
        watch_set.lessons("watch").teach(examples)
        list(replay(watch_set, documents * 2, batch_size=len(documents)))
