"""Cuts a query into tokens. What other search tools give a meaning is supported or refused, never skipped."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from gampo.model.watches.query import WILDCARD

MAX_PHRASE_CHARS = 256
MAX_GAP = 100
OPERATORS = ("and", "or", "not")

_QUOTES = '"“”„«»「」＂'
_BARE = rf"[^\s()（）{_QUOTES}]"
# Word processors turn a minus into a dash.
_MINUS = r"\-‐‑‒–—―−－﹣"
_TOKEN = re.compile(
    rf"(?P<open>[(（])|(?P<close>[)）])|(?P<minus>(?<![)）{_QUOTES}])[{_MINUS}](?=[^\s)）{_MINUS}]))"
    rf"|(?P<field>(?i:title|source|site|lang))[:：]"
    rf"|[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]|(?P<gap>(?<=[{_QUOTES}])~[0-9]{{1,9}}(?!{_BARE}))"
    rf"|(?P<near>(?i:near)/[0-9]{{1,9}}(?!{_BARE}))|(?P<unclosed>[{_QUOTES}])|(?P<bare>{_BARE}+)"
)
_PLAIN_TOKEN = re.compile(rf"[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]|(?P<bare>{_BARE}+)")

# What nothing follows is no operator, as in "vitamin E".
_NO_OPERAND = re.compile(r"\s*+(?:\Z|[)）]|(?i:and|or)\s)")
_QUOTE_IT = "put it in quotes to look for the word"
_WILDCARDS = (
    (re.compile(r"\?"), "there is no ? wildcard; end the word with *, or join its forms with OR"),
    (
        re.compile(r"(?<!\S)\*+(?!\S)"),
        '* goes at the end of a word; for words in between, write "interest rate"~3',
    ),
    (re.compile(r"\*\S|\W\*|^\*"), "* goes only at the end of a word, as in harb*"),
    (re.compile(r"(?<!\w)[A-Za-z0-9]\*"), "* needs at least two characters before it"),
)
_FOREIGN_SYNTAX = (
    (re.compile(f"^[!{_MINUS}]"), "to exclude a word, write NOT before it, or a space and then -word"),
    (re.compile(r"^\+"), "every word is required anyway, so leave the + out; quote a name that has one"),
    (re.compile(r"~"), 'there is no fuzzy search; write harb* for endings, or "a b"~5 for nearness'),
    (re.compile(r"\^"), "there are no boosts; leave the ^ and its number out"),
    (
        re.compile(r"\||[,;、]$|\D[,;、]\D|^[,;]|&&|^&|&$"),
        "join words with AND or OR, or quote the whole name",
    ),
    (re.compile(r"^['‘`]"), "a phrase goes in double quotes"),
    (re.compile(r"(?i)^(?:https?://|www\.)"), "write site:example.com for stories from a site"),
    (re.compile(r"^(?!\d)[\w.]*:(?<!\d:)|^[a-z]\w+:|:$"), "the fields are title:, source:, site: and lang:"),
    (re.compile(r"[\[\]{}<>=]|\w\.\.+\w"), "there are no ranges or comparisons; group with parentheses"),
    (re.compile(r"(?i)^(?:w|pre|adj|onear|near|n|same|within)?/(?:\d+|s|p)$"), "write a NEAR/5 b"),
    (re.compile(r"\\|^/"), "there are no patterns or escapes; put the words in double quotes"),
    (re.compile(r"\w[!$]$|[^\W\d]%$|^%"), f"end a word with * for any ending, or {_QUOTE_IT}"),
)
# Of other languages and tools. Those that are ordinary English words count only in capitals.
_FOREIGN_OPERATORS = (
    (
        re.compile(
            r"(?i:und|oder|nicht|ou|et|sauf|oppure|lub|veya|и|или|не|xor|nor|andnot|notand)"
            r"|NON|NO|NÃO|EN|OF|NIET|OCH|ELLER|Y|O|E|BUT|EXCEPT|WITHOUT|或|或者|与|和|且|非|または|かつ|또는"
        ),
        f"the operators are AND, OR and NOT; {_QUOTE_IT}",
    ),
    (
        re.compile(r"(?:O?NEAR|ADJ|AROUND|WITHIN|SAME|BEFORE|AFTER)\d*|(?i:near)(?:/.*|\d+)"),
        f"write a NEAR/5 b, or {_QUOTE_IT}",
    ),
)


class Token(NamedTuple):
    kind: str
    text: str
    position: int


def refuse(position: int, cause: str) -> NoReturn:
    raise ValueError(f"query, at character {position + 1}: {cause}")


def tokens(text: str) -> Iterator[Token]:
    previous = Token("start", "", 0)
    for found in _TOKEN.finditer(text):
        kind = str(found.lastgroup)
        token = Token(kind, found[kind], found.start())
        if kind == "unclosed":
            refuse(token.position, "this quotation mark is never closed")
        elif kind == "field":
            token = token._replace(text=token.text.lower())
        elif kind in ("gap", "near") and gap_of(token) > MAX_GAP:
            refuse(token.position, f"words can be at most {MAX_GAP} apart; join them with AND instead")
        elif kind == "bare" and token.text.lower() in OPERATORS and previous.kind != "field":
            token = token._replace(kind=token.text.lower())
        elif kind in ("bare", "quoted"):
            is_a_word = previous.kind == "field" or bool(_NO_OPERAND.match(text, found.end()))
            if not (previous.kind == "field" and previous.text in ("site", "lang")):
                _check_phrase(token, is_a_word)
            token = Token("phrase", " ".join(token.text.split()), token.position)
        yield (previous := token)
    yield Token("end", "", len(text))


def gap_of(token: Token) -> int:
    return int(token.text.lower().lstrip("near/~"))


def _check_phrase(token: Token, is_a_word: bool) -> None:
    if len(token.text) > MAX_PHRASE_CHARS:
        refuse(token.position, f"a word or phrase may have at most {MAX_PHRASE_CHARS} characters")
    # Full-width signs are read as the plain ones.
    text = unicodedata.normalize("NFKC", token.text)
    faults = [remedy for syntax, remedy in _FOREIGN_SYNTAX if token.kind == "bare" and syntax.search(text)]
    faults += [remedy for syntax, remedy in _WILDCARDS if syntax.search(text)]
    if token.kind == "bare" and not is_a_word:
        faults += [remedy for operator, remedy in _FOREIGN_OPERATORS if operator.fullmatch(text)]
    if faults:
        refuse(token.position, f"cannot read {token.text!r}: {faults[0]}")
    if not any(character.isalnum() or unicodedata.category(character) == "So" for character in text):
        refuse(token.position, f"{token.text!r} holds no word")


def with_plain_words(text: str) -> str:
    """The same AND, OR, NOT and parentheses, with every other sign read as mere punctuation."""

    def quoted(found: re.Match[str]) -> str:
        if (found["bare"] or "").lower() in OPERATORS:
            return found[0]
        words = " ".join(re.sub(f"[{WILDCARD}?＊？﹡﹖]", " ", found[str(found.lastgroup)]).split())
        return f'"{words}"'

    return _PLAIN_TOKEN.sub(quoted, text)
