"""What watches would have alerted on, changing nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from gampo.daemon.common.errors import UsageError
from gampo.daemon.config.loading import read_text
from gampo.daemon.config.schema import Config, WatchSettings
from gampo.daemon.operations.loading import load
from gampo.daemon.operations.silence import doubts_about
from gampo.daemon.operations.upgrading import open_upgraded
from gampo.daemon.operations.watching import check_sources, select_watches
from gampo.daemon.reading.types import Row
from gampo.model.document import Document, Origin
from gampo.model.interface import Example
from gampo.model.watches.definition import IRRELEVANT, RELEVANT
from gampo.model.watches.simulation import ReplayedAlert, replay

TRIAL_NAME = "trial"


class TrialAlert(msgspec.Struct, omit_defaults=True):
    watch: str
    id: str
    score: float
    reason: str
    headline: str
    snippet: str
    url: str | None = None
    outlet: str | None = None
    published: str | None = None
    follows: str | None = None


class Measures(NamedTuple):
    """Without the examples, and without the copies that were held back."""

    alerts: int
    right: int
    relevant: int
    clicks: int


def read_ids(path: Path) -> set[str]:
    """One to a line, as they are or as a spreadsheet saves a column."""
    lines = {line.strip() for line in read_text(path).splitlines()}
    return {line.strip(",;\t").removeprefix('"').removesuffix('"').strip() for line in lines} - {""}


class WatchTrial:
    def __init__(
        self, config: Config, names: Sequence[str], unstored: WatchSettings | None, examples: Sequence[Row]
    ) -> None:
        with open_upgraded(config, missing_ok=True) as store:
            self.watches = select_watches(config, store, names) if names or not unstored else {}
            name = TRIAL_NAME
            while name in store.definitions() | self.watches:
                name += "-new"
            if unstored:
                check_sources(config, store, unstored)
                self.watches[name] = unstored
            if not self.watches:
                raise UsageError("there is no watch to test: add one, or pass --query, --about or --examples")
            self._watch_set = load(config, store, (), self.watches).watch_set
            self.doubts = {
                each: doubts_about(
                    store, it, [*map(Document, it.examples), *(row.document for row in examples)]
                )
                if each == name or not self._watch_set.lessons(each).count
                else []
                for each, it in self.watches.items()
            }
        if examples:
            self._watch_set.lessons(name).teach(
                [Example(row.document.capped(), RELEVANT) for row in examples]
            )
        given = [row.document for row in examples] + list(
            map(Document, unstored.examples if unstored else ())
        )
        self._examples = {document.content_hash() for document in given}
        self.ids: list[str] = []
        self._origins: list[Origin | None] = []
        self._unscored: set[int] = set()
        self._alerted: dict[tuple[str, bool], list[int]] = defaultdict(list)  # by watch, and whether copies
        self._clicks: Counter[str] = Counter()

    def _document(self, row: Row) -> Document:
        if self._examples and row.document.content_hash() in self._examples:
            self._unscored.add(len(self.ids))
        self.ids.append(row.id)
        self._origins.append(row.origin)
        return row.document.capped()

    def alerts(
        self, rows: Iterable[Row], relevant: set[str], clicks: int, keep_copies: bool
    ) -> Iterator[TrialAlert]:
        """The first `clicks` of each watch get their true label as they come."""

        def click(alert: ReplayedAlert) -> str | None:
            if self._clicks[alert.match.watch] >= clicks or alert.position in self._unscored:
                return None
            self._clicks[alert.match.watch] += 1
            return RELEVANT if self.ids[alert.position] in relevant else IRRELEVANT

        documents = map(self._document, rows)
        for position, document, match, is_copy, follows in replay(
            self._watch_set, documents, origins=self._origins, feedback=click, find_duplicates=not keep_copies
        ):
            self._alerted[match.watch, is_copy].append(position)
            if not is_copy:
                origin = self._origins[position] or Origin()
                yield TrialAlert(
                    watch=match.watch,
                    id=self.ids[position],
                    score=match.score,
                    reason=match.reason,
                    headline=document.headline(),
                    snippet=match.snippet,
                    url=origin.url,
                    outlet=origin.outlet,
                    published=origin.published,
                    follows=None if follows is None else self.ids[follows],
                )

    @property
    def copies(self) -> int:
        return sum(len(positions) for (_, is_copy), positions in self._alerted.items() if is_copy)

    def measures(self, watch: str, relevant: set[str]) -> Measures:
        unscored = self._unscored.union(self._alerted[watch, True])
        wanted = {at for at, id in enumerate(self.ids) if id in relevant} - unscored
        alerted = set(self._alerted[watch, False]) - unscored
        return Measures(len(alerted), len(alerted & wanted), len(wanted), self._clicks[watch])
