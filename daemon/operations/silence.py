"""Why a new watch may send nothing, so that it need not be found out by waiting."""

from collections.abc import Sequence

from gampo.daemon.config.schema import WatchSettings
from gampo.daemon.state.entries import ClassifierEntry
from gampo.daemon.state.store import Store
from gampo.model.document import Document
from gampo.model.labels import match_label
from gampo.model.watches.query import phrases
from gampo.model.watches.terms import says_nothing

_NEEDED_FIELDS = {"site": "url", "source": "source", "lang": "language"}


def doubts_about(store: Store, settings: WatchSettings, examples: Sequence[Document]) -> list[str]:
    doubts, query = [], settings.parsed_query()
    if not settings.selects(query) and says_nothing([Document(settings.about or ""), *examples]):
        doubts.append(
            "its subject has only common words, so it will send nothing: name things, places or people"
        )
    if settings.classifier:
        entry = store.named(ClassifierEntry).get(settings.classifier)
        taught = tuple(
            it.label for it in store.class_sizes() if entry and it.generation == entry.generation.token
        )
        if len(taught) < 2 or not match_label(settings.label or "", taught):
            doubts.append(
                f"it is silent until {settings.classifier} has lessons for {settings.label} and another label"
            )
    wanted = {phrase.field for phrase, excluded in (phrases(query) if query else ()) if not excluded}
    return doubts + [
        f"{field}: matches only stories that have a `{key}`"
        for field, key in _NEEDED_FIELDS.items()
        if field in wanted
    ]
