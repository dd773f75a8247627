"""Keeps the per-class and per-word tables equal to the sum of the stored lessons."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat

from gampo.daemon.state.database import IN_LIST, Database, json_list
from gampo.daemon.state.entries import BACKGROUND, Lesson
from gampo.model.core.contribution import word_statistics
from gampo.model.document import Document
from gampo.model.text.tokeniser import spell_words
from gampo.model.version import TOKENISER_VERSION, version_of
from gampo.model.watches.definition import WATCH_LABELS

ADD_TO_CLASS = "ON CONFLICT (generation, label) DO UPDATE SET lessons = lessons + excluded.lessons"
ADD_TO_WORD = """ON CONFLICT (generation, label, key) DO UPDATE SET lessons = lessons + excluded.lessons,
    sum_x = sum_x + excluded.sum_x, sum_log_x = sum_log_x + excluded.sum_log_x"""


def update_sums(database: Database, removed: Sequence[Lesson], added: Sequence[Lesson]) -> None:
    for sign, lessons in ((1, added), (-1, removed)):
        classes = defaultdict(list)
        for lesson in lessons:
            classes[lesson.generation, lesson.label, lesson.classifier].append(lesson)
        for (generation, label, classifier), members in classes.items():
            database.insert(
                "INSERT INTO class_sums", [(generation, label, classifier, sign * len(members))], ADD_TO_CLASS
            )
            current = [lesson for lesson in members if version_of(lesson.contribution) == TOKENISER_VERSION]
            if current and classifier != BACKGROUND:
                _update_words(database, generation, label, current, sign)
            if sign < 0 and len(current) < len(members):
                # This release cannot tell which words were theirs, and none of them may outlive its lessons.
                database.execute("DELETE FROM word_sums WHERE generation = ?", generation)
    if removed:
        database.execute("DELETE FROM class_sums WHERE lessons = 0")


def _spellings(documents: list[Document], label: str, keys: list[int]) -> dict[int, str]:
    spellings = spell_words(documents)
    if label in WATCH_LABELS and not spellings.keys() >= set(keys):
        from gampo.model.watches.terms import spell_stems

        spellings |= spell_stems(documents)
    return spellings


def _update_words(database: Database, generation: str, label: str, lessons: list[Lesson], sign: int) -> None:
    words = word_statistics([lesson.contribution for lesson in lessons])
    # In key order, each page of the table is visited once.
    order = words.keys.argsort()
    keys = words.keys[order].tolist()
    sums = [(sign * column[order]).tolist() for column in (words.documents, words.sum_x, words.sum_log_x)]
    spelling = _spellings([lesson.document for lesson in lessons], label, keys) if sign > 0 else {}
    rows = list(zip(repeat(generation), repeat(label), keys, map(spelling.get, keys), *sums, strict=False))
    database.insert("INSERT INTO word_sums", rows, ADD_TO_WORD)
    if sign < 0:
        emptied = f"generation = ? AND label = ? AND lessons <= 0 AND key {IN_LIST}"
        database.execute(f"DELETE FROM word_sums WHERE {emptied}", generation, label, json_list(keys))
