"""What a query asks for, once it is parsed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

# "text" is the whole story, its title included.
Field = Literal["text", "title", "source", "site", "lang"]
WILDCARD = "*"
# Stand-ins for the length of a word: many stories share a language, and a fair number an outlet.
_RARITIES = {"lang": 0, "site": 2, "source": 2}


@dataclass(frozen=True)
class Phrase:
    """One or more words, next to each other and in order. A word that ends in WILDCARD is a prefix."""

    text: str
    field: Field = "text"

    @property
    def is_words(self) -> bool:
        """Whether it looks at what the story says, and not at where it comes from."""
        return self.field in ("text", "title")


@dataclass(frozen=True)
class Near:
    """One phrase of each group, in any order, with at most `gap` other words between them in all."""

    groups: tuple[tuple[Phrase, ...], ...]
    gap: int


@dataclass(frozen=True)
class Not:
    operand: "Query"


@dataclass(frozen=True)
class And:
    operands: tuple["Query", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Query", ...]


Query = Phrase | Near | Not | And | Or


def _rarity(choice: list[Phrase]) -> int:
    return min(_RARITIES.get(phrase.field, len(phrase.text)) for phrase in choice)


def anchors(query: Query, negated: bool = False) -> list[Phrase] | None:
    """Phrases of which every matching story has at least one; None if a story can match without any."""
    if isinstance(query, Phrase):
        return None if negated else [query]
    if isinstance(query, Near):
        return None if negated else max(map(list, query.groups), key=_rarity)
    if isinstance(query, Not):
        return anchors(query.operand, not negated)
    choices = [found for operand in query.operands if (found := anchors(operand, negated))]
    if isinstance(query, And) != negated:
        # Any operand will do, and long words tend to be the rare ones.
        return max(choices, key=_rarity, default=None)
    return (
        [phrase for choice in choices for phrase in choice] if len(choices) == len(query.operands) else None
    )


def phrases(query: Query, excluded: bool = False) -> Iterator[tuple[Phrase, bool]]:
    """Each phrase in order, and whether it counts against a story."""
    match query:
        case Phrase():
            yield query, excluded
        case Near(groups):
            yield from ((phrase, excluded) for group in groups for phrase in group)
        case Not(operand):
            yield from phrases(operand, not excluded)
        case And(operands) | Or(operands):
            for operand in operands:
                yield from phrases(operand, excluded)


def wanted_words(query: Query) -> list[Phrase]:
    """Without any, a query only filters: by outlet, site or language, or with NOT."""
    return [phrase for phrase, excluded in phrases(query) if phrase.is_words and not excluded]


def is_a_list(query: Query) -> bool:
    """Whether any one of its phrases, anywhere in a story, is all the words that it asks for."""
    match query:
        case Or(operands):
            return all(map(is_a_list, operands))
        case And(operands):
            worded = [operand for operand in operands if wanted_words(operand)]
            return len(worded) == 1 and is_a_list(worded[0])
    return isinstance(query, Phrase) and query.field == "text"
