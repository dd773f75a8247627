"""The query language: words, quoted phrases, AND, OR, NOT and parentheses."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

MAX_QUERY_CHARS = 16_384
MAX_QUERY_DEPTH = 32
MAX_PHRASE_CHARS = 256

_QUOTES = '"“”„«»「」＂'
_TOKEN = re.compile(
    rf"(?P<open>[(（])|(?P<close>[)）])|[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]"
    rf"|(?P<unclosed>[{_QUOTES}])|(?P<bare>[^\s()（）{_QUOTES}]+)"
)
_OPERATORS = ("and", "or", "not")
# Other search tools give these a meaning. Reading them as punctuation would quietly match something else.
_FOREIGN_SYNTAX = (
    (re.compile(r"^[-!]"), "write NOT before a word to exclude it"),
    (re.compile(r"\*|\w\?\w"), "there are no wildcards; join the forms of the word with OR"),
    (re.compile(r"\||[,;，、]$|\D[,;，、]\D|^&+$"), "join words with AND or OR"),
    (re.compile(r"^['‘]"), "a phrase goes in double quotes"),
)


@dataclass(frozen=True)
class Phrase:
    """One or more whole words, next to each other and in order."""

    text: str


@dataclass(frozen=True)
class Not:
    operand: "Query"


@dataclass(frozen=True)
class And:
    operands: tuple["Query", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Query", ...]


Query = Phrase | Not | And | Or


def parse_query(text: str, *, may_only_exclude: bool = False) -> Query:
    """Raises ValueError with the position and the cause.

    A query that a story satisfies by having none of its words, such as `NOT sport`, is refused unless
    `may_only_exclude` says that something else selects the stories.
    """
    if len(text) > MAX_QUERY_CHARS:
        _refuse(MAX_QUERY_CHARS, f"a query may have at most {MAX_QUERY_CHARS:,} characters")
    parser = _Parser(text)
    query = parser.whole_query()
    if not may_only_exclude and anchors(query) is None:
        position = next(token.position for token in _tokens(text) if token.kind == "not")
        _refuse(position, "this would match nearly every story; say what to look for, as in: port NOT wine")
    return query


def anchors(query: Query, negated: bool = False) -> list[Phrase] | None:
    """Phrases of which every matching story has at least one; None if a story can match without any."""
    if isinstance(query, Phrase):
        return None if negated else [query]
    if isinstance(query, Not):
        return anchors(query.operand, not negated)
    choices = [found for operand in query.operands if (found := anchors(operand, negated))]
    if isinstance(query, And) != negated:
        # Any operand will do, and long words tend to be the rare ones.
        return max(choices, key=lambda choice: min(len(phrase.text) for phrase in choice), default=None)
    return (
        [phrase for choice in choices for phrase in choice] if len(choices) == len(query.operands) else None
    )


def phrases(query: Query, excluded: bool = False) -> Iterator[tuple[Phrase, bool]]:
    """Each phrase in order, and whether it counts against a story."""
    match query:
        case Phrase():
            yield query, excluded
        case Not(operand):
            yield from phrases(operand, not excluded)
        case And(operands) | Or(operands):
            for operand in operands:
                yield from phrases(operand, excluded)


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


def _refuse(position: int, cause: str) -> NoReturn:
    raise ValueError(f"query, at character {position + 1}: {cause}")


def _tokens(text: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        kind = str(found.lastgroup)
        token = _Token(kind, found[kind], found.start())
        if kind == "unclosed":
            _refuse(token.position, "this quotation mark is never closed")
        elif kind in ("open", "close"):
            yield token
        elif kind == "bare" and token.text.lower() in _OPERATORS:
            yield token._replace(kind=token.text.lower())
        else:
            _check_phrase(token)
            yield _Token("phrase", " ".join(token.text.split()), token.position)
    yield _Token("end", "", len(text))


def _check_phrase(token: _Token) -> None:
    if len(token.text) > MAX_PHRASE_CHARS:
        _refuse(token.position, f"a word or phrase may have at most {MAX_PHRASE_CHARS} characters")
    if token.kind == "bare":
        for syntax, remedy in _FOREIGN_SYNTAX:
            if syntax.search(token.text):
                _refuse(token.position, f"cannot read {token.text!r}: {remedy}")
    if not any(character.isalnum() or unicodedata.category(character) == "So" for character in token.text):
        _refuse(token.position, f"{token.text!r} holds no word")


class _Parser:
    """Recursive descent. NOT binds tightest, then AND, then OR."""

    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._next = next(self._tokens)

    def whole_query(self) -> Query:
        query = self._alternatives(0)
        if self._next.kind != "end":
            _refuse(self._next.position, "this parenthesis was never opened")
        return query

    def _take(self, kind: str) -> bool:
        if self._next.kind != kind:
            return False
        self._next = next(self._tokens)
        return True

    def _alternatives(self, depth: int) -> Query:
        operands = [self._conjunction(depth)]
        while self._take("or"):
            operands.append(self._conjunction(depth))
        return Or(tuple(operands)) if len(operands) > 1 else operands[0]

    def _conjunction(self, depth: int) -> Query:
        operands = [self._operand(depth)]
        while self._take("and") or self._next.kind in ("phrase", "not", "open"):
            operands.append(self._operand(depth))
        return And(tuple(operands)) if len(operands) > 1 else operands[0]

    def _operand(self, depth: int) -> Query:
        token = self._next
        if depth > MAX_QUERY_DEPTH:
            _refuse(token.position, f"parentheses and NOT may nest at most {MAX_QUERY_DEPTH} deep")
        if self._take("phrase"):
            return Phrase(token.text)
        if self._take("not"):
            return Not(self._operand(depth + 1))
        if self._take("open"):
            inner = self._alternatives(depth + 1)
            if not self._take("close"):
                _refuse(token.position, "this parenthesis is never closed")
            return inner
        found = "the end" if token.kind == "end" else repr(token.text)
        remedy = "; put it in quotes to look for the word" if token.kind in _OPERATORS else ""
        _refuse(token.position, f"expected a word or a phrase, found {found}{remedy}")
