"""How the verdicts have fared against feedback, as far as this database has seen it."""

from collections import defaultdict
from typing import NamedTuple

from gampo.daemon.state.database import Database


class Cell(NamedTuple):
    classifier: str
    predicted: str
    actual: str
    sampled: bool
    verdicts: int


class Accuracy(NamedTuple):
    confusion: list[Cell]
    verdicts: int

    @property
    def judged(self) -> int:
        return sum(cell.verdicts for cell in self.confusion)

    @property
    def corrections(self) -> int:
        return sum(cell.verdicts for cell in self.confusion if cell.predicted != cell.actual)

    @property
    def right_per_judged(self) -> float | None:
        return 1 - self.corrections / self.judged if self.judged else None

    @property
    def corrections_per_message(self) -> float | None:
        return self.corrections / self.verdicts if self.verdicts else None


def accuracy_by_classifier(database: Database, names: list[str]) -> dict[str, Accuracy]:
    cells = defaultdict(list)
    for cell in database.select(Cell, ", ".join(Cell._fields), "confusion"):
        cells[cell.classifier].append(cell)
    verdicts = dict(database.select(tuple[str, int], "classifier, verdicts", "verdict_counts"))
    return {name: Accuracy(cells[name], verdicts.get(name, 0)) for name in names}


class Reception(NamedTuple):
    """A watch's alerts that can still be judged by id, how many have been, and how many as relevant."""

    alerts: int = 0
    clicks: int = 0
    relevant: int = 0

    @property
    def precision(self) -> float | None:
        return self.relevant / self.clicks if self.clicks else None


def reception_by_watch(database: Database) -> dict[str, Reception]:
    source = """(
        SELECT json_extract(entry, '$.classifier') AS watch, count(*) AS alerts, count(label) AS clicks,
               total(label = 'relevant') AS relevant
        FROM entries LEFT JOIN lessons
            ON lessons.id = entries.id AND hash = json_extract(entry, '$.hash')
            AND classifier = json_extract(entry, '$.classifier')
            AND generation IN (SELECT generation FROM classifiers)
        WHERE kind = 'alerted' GROUP BY 1)"""
    rows = database.select(tuple[str, int, int, int], "watch, alerts, clicks, relevant", source)
    return {watch: Reception(*counts) for watch, *counts in rows}
