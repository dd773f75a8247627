"""A corrected story keeps its id. Feedback for a watch means the version that it last alerted on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.learning.targets import Targets
from gampo.daemon.reading.types import Feedback
from gampo.daemon.state.entries import Alerted
from gampo.daemon.state.index import IndexEntry
from gampo.daemon.state.store import Store


def _latest(alerts: list[Alerted], rows: Sequence[IndexEntry]) -> str | None:
    """None unless they are all one story."""
    # It loads the compiled kernels, which commands that only read can do without.
    from gampo.model.watches.relations import relation

    places = {row.hash: place for place, row in enumerate(rows)}
    known = sorted((it for it in alerts if it.hash in places), key=lambda it: (it.sent_ms, places[it.hash]))
    is_one = all(relation(old.sketch, new.sketch) != "unrelated" for old, new in pairwise(known))
    return known[-1].hash if known and is_one else None


def name_alerted_versions(
    batch: Sequence[Feedback], seen: Mapping[str, Sequence[IndexEntry]], store: Store, targets: Targets
) -> None:
    """Gives a hash to the feedback whose id would be ambiguous without."""
    reused = {id for id, rows in seen.items() if len({row.hash for row in rows}) > 1}
    alerts: dict[tuple[str, str | None], list[Alerted]] = defaultdict(list)
    for alerted in store.entries_with_ids(Alerted, reused) if reused else ():
        alerts[alerted.id, alerted.classifier].append(alerted)
    for feedback in batch if alerts else ():
        if feedback.id and feedback.id in reused and not (feedback.hash or feedback.document):
            with suppress(InvalidRecord):
                name = feedback.classifier or (feedback.label and targets.resolve(None, feedback.label)[0])
                feedback.hash = _latest(alerts[feedback.id, name], seen[feedback.id])
