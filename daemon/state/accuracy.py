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
