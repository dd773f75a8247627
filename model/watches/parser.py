"""The grammar of queries."""

import re
from collections.abc import Callable
from typing import cast

from gampo.model.document import language_tags, site_of
from gampo.model.watches.lexer import OPERATORS, gap_of, refuse, tokens
from gampo.model.watches.query import And, Field, Near, Not, Or, Phrase, Query, anchors

MAX_QUERY_CHARS = 16_384
MAX_QUERY_DEPTH = 32
MAX_NEAR_WORDS = 16

_STARTS_OPERAND = ("phrase", "not", "minus", "open", "field")
_SITE = re.compile(r"(?:https?://)?(?:\*?\.)?((?:[\w-]+\.)*[\w-]+)/?", re.IGNORECASE)


def parse_query(text: str, *, may_only_exclude: Callable[[Query], bool] = lambda _: False) -> Query:
    """Raises ValueError with the position and the cause.

    A query that a story satisfies by having none of its words, such as `NOT sport`, is refused unless
    `may_only_exclude` says of it that something else selects the stories.
    """
    # Quotes are free, so that any query can be reworded `with_plain_words`.
    if max(len(text) - text.count('"'), len(text) / 3) > MAX_QUERY_CHARS:
        refuse(MAX_QUERY_CHARS, f"a query may have at most {MAX_QUERY_CHARS:,} characters")
    query = _Parser(text).whole_query()
    if not may_only_exclude(query) and anchors(query) is None:
        position = next(token.position for token in tokens(text) if token.kind in ("not", "minus"))
        refuse(position, "this would match nearly every story; say what to look for, as in: port NOT wine")
    return query


def _joined(kind: type[And | Or], operands: list[Query]) -> Query:
    return kind(tuple(operands)) if len(operands) > 1 else operands[0]


def _choices(query: Query, position: int) -> tuple[Phrase, ...]:
    """One side of NEAR."""
    if isinstance(query, Or):
        return tuple(phrase for operand in query.operands for phrase in _choices(operand, position))
    if not (isinstance(query, Phrase) and query.is_words):
        refuse(
            position, "NEAR joins two words, phrases or (a OR b); write a NEAR/5 b AND b NEAR/5 c for more"
        )
    return (query,)


class _Parser:
    """Recursive descent. NEAR binds tightest, then NOT, AND and OR."""

    def __init__(self, text: str) -> None:
        self._tokens = tokens(text)
        self._next = next(self._tokens)

    def whole_query(self) -> Query:
        query = self._alternatives(0, "text")
        if self._next.kind != "end":
            refuse(self._next.position, "this parenthesis was never opened")
        return query

    def _take(self, kind: str) -> bool:
        if self._next.kind != kind:
            return False
        self._next = next(self._tokens)
        return True

    def _alternatives(self, depth: int, field: Field) -> Query:
        """As in Lucene and Google, a minus excludes from all the alternatives around it."""
        alternatives: list[list[Query]] = [[]]
        excluded: list[Query] = []
        after_words = None
        while True:
            token, operand = self._next, self._negation(depth, field)
            (excluded if token.kind == "minus" else alternatives[-1]).append(operand)
            if token.kind == "minus" and (alternatives[0] or len(alternatives) > 1):
                after_words = token
            if self._next.kind == "or" or (len(alternatives) > 1 and not alternatives[-1]):
                if after_words or not alternatives[-1]:
                    remedy = "put it last, as in a OR b -c, or group it, as in (a -c) OR b"
                    refuse((after_words or token).position, f"this minus could be read two ways; {remedy}")
                self._take("or")
                alternatives.append([])
            elif not self._take("and") and self._next.kind not in _STARTS_OPERAND:
                wanted = [_joined(And, operands) for operands in alternatives if operands]
                return _joined(And, [_joined(Or, wanted), *excluded] if wanted else excluded)

    def _negation(self, depth: int, field: Field) -> Query:
        if depth > MAX_QUERY_DEPTH:
            refuse(self._next.position, f"parentheses and NOT may nest at most {MAX_QUERY_DEPTH} deep")
        if self._take("not") or self._take("minus"):
            return Not(self._negation(depth + 1, field))
        query = self._operand(depth, field)
        while (token := self._next).kind == "near":
            self._take("near")
            sides = query, self._operand(depth, field)
            query = Near(tuple(_choices(side, token.position) for side in sides), gap_of(token))
        return query

    def _operand(self, depth: int, field: Field) -> Query:  # noqa: RET503
        token = self._next
        if self._take("field"):
            if field != "text":
                refuse(token.position, f"{token.text}: cannot stand inside {field}:")
            return self._operand(depth, cast(Field, token.text))
        if self._take("phrase"):
            return self._phrase(token.text, field, token.position)
        if self._take("open"):
            inner = self._alternatives(depth + 1, field)
            if not self._take("close"):
                refuse(token.position, "this parenthesis is never closed")
            return inner
        found = "the end" if token.kind == "end" else repr(token.text)
        remedy = "; put it in quotes to look for the word" if token.kind in OPERATORS else ""
        refuse(token.position, f"expected a word or a phrase, found {found}{remedy}")

    def _phrase(self, text: str, field: Field, position: int) -> Query:
        if field == "site":
            if not (host := _SITE.fullmatch(text)) or not (text := site_of(host[1])):
                refuse(position, "site: takes a host name without a path, as in site:example.com")
            if "." not in text and len(text) > 4:
                refuse(position, f"site: takes a whole host name, as in site:{text}.com; see also source:")
        elif field == "lang":
            if not (tags := language_tags(text)):
                refuse(position, "lang: takes a language code, as in lang:de or lang:pt-BR")
            text = tags[-1]
        if (token := self._next).kind != "gap":
            return Phrase(text, field)
        self._take("gap")
        words = [Phrase(word, field) for word in text.split() if any(map(str.isalnum, word))]
        if not 2 <= len(words) <= MAX_NEAR_WORDS or not words[0].is_words:
            refuse(token.position, f"~ follows a phrase of 2 to {MAX_NEAR_WORDS} words, with spaces between")
        return Near(tuple((word,) for word in words), gap_of(token)) if gap_of(token) else Phrase(text, field)
