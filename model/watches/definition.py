"""What a person says about a watch. Light enough to import while reading a configuration."""

from typing import NamedTuple, Self

import msgspec

from gampo.model.watches.lexer import with_plain_words
from gampo.model.watches.parser import parse_query
from gampo.model.watches.query import Query, wanted_words

IRRELEVANT, RELEVANT = WATCH_LABELS = ("irrelevant", "relevant")
MAX_ABOUT_CHARS = 2_000
USUAL_SENSITIVITY = 0.5


class Watch(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where a watch starts. Given a query and a label, a story needs both; given neither, lessons decide."""

    query: str | None = None
    classifier: str | None = None
    label: str | None = None
    # The least probability at which the classifier's label matches.
    threshold: float = 0.5
    # A classifier whose spam never matches.
    exclude_spam: str | None = None
    # Its subject, in words.
    about: str | None = None
    # Whether lessons were given to show its subject.
    from_examples: bool = False
    # Whether it keeps to its query and label, whatever it is taught.
    strict: bool = False
    sensitivity: float = USUAL_SENSITIVITY

    def __post_init__(self) -> None:
        self.check_all_but_query()
        self.parsed_query()

    def check_all_but_query(self) -> None:
        if (self.classifier is None) != (self.label is None):
            raise ValueError("a watch that starts from a label needs both `classifier` and `label`")
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"`threshold` is a probability, from 0 to 1, not {self.threshold}")
        if not 0 <= self.sensitivity <= 1:
            raise ValueError(
                f"`sensitivity` goes from 0, for the fewest alerts, to 1; not {self.sensitivity}"
            )
        if self.strict and self.query is None and self.classifier is None:
            raise ValueError("a `strict` watch needs a query or a label to keep to")
        if len(self.about or "") > MAX_ABOUT_CHARS:
            raise ValueError(
                f"`about` may have {MAX_ABOUT_CHARS:,} characters; give a longer text as an example"
            )

    @property
    def has_subject(self) -> bool:
        return bool(self.about) or self.from_examples

    def selects(self, query: Query | None) -> bool:
        """Whether it picks stories by rule. Beside a subject, a query that wants no words only narrows."""
        is_filter = query is None or (self.has_subject and not wanted_words(query))
        return self.classifier is not None or not is_filter

    def parsed_query(self) -> Query | None:
        if self.query is None:
            return None
        return parse_query(self.query, may_only_exclude=self._only_narrows)

    def _only_narrows(self, query: Query) -> bool:
        return self.classifier is not None or not self.selects(query)

    def with_usable_query(self) -> Self:
        """A stored query that is refused keeps the meaning that it had when its signs were no operators."""
        try:
            self.parsed_query()
        except ValueError:
            reworded = msgspec.structs.replace(self, query=with_plain_words(self.query or ""))
            reworded.parsed_query()
            return reworded
        return self

    @property
    def rules(self) -> tuple[object, ...]:
        """All that decides which stories it selects."""
        return self.query, self.classifier, self.label, self.threshold, self.has_subject

    def classifiers(self) -> set[str]:
        """The classifiers whose verdicts this watch reads."""
        return {name for name in (self.classifier, self.exclude_spam) if name is not None}


class Match(NamedTuple):
    document_index: int
    watch: str
    # Above zero; higher is more surely relevant.
    score: float
    reason: str
    snippet: str
