"""Stories as watches read them: words in order, each with its letter case, its symbols and its place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gampo.model.arrays import Bytes, Ints, SmallInts, unsigned
from gampo.model.compiler import compiled, leaf
from gampo.model.document import Document
from gampo.model.text import characters as roles
from gampo.model.text.characters import BLOCK_SIZE, CHARACTERS, list_block, read_character, read_code
from gampo.model.text.keys import LITERAL, WORD, hash_letters, make_key
from gampo.model.text.packing import (
    END_MARKER,
    ROUTE_MARKER,
    SENDER_MARKER,
    SUBJECT_MARKER,
    TEXT_MARKER,
    pack,
)
from gampo.model.text.scanner import ALPHABETS, read_run, read_word
from gampo.model.watches.letters import FLAG_BITS, PLAIN_LETTERS, SECOND_BITS, list_letters

# A word's marks. The first two are those of PLAIN_LETTERS, for any of its letters.
CAPITAL, SMALL, IN_STORY, IN_TITLE, IN_OUTLET, IN_TAGS = (1 << bit for bit in range(6))
OPENS_PART, OPENS_SENTENCE, OPENS_CLAUSE, IN_BRACKETS = (1 << bit for bit in range(6, 10))
# The symbols that stand before it, and after it.
DOT, HASH, AT, DOLLAR, EURO, POUND, CURRENCY, AMPERSAND = (1 << bit for bit in range(10, 18))
THEN_AMPERSAND, THEN_PLUS, THEN_PLUSES, THEN_SHARP, THEN_PERCENT = (1 << bit for bit in range(18, 23))
SYMBOLS = (1 << 23) - DOT
_TOUCHING = AMPERSAND - DOT
_OPENS_ALL = OPENS_PART | OPENS_SENTENCE | OPENS_CLAUSE

# The columns of a word's place.
FIRST_LETTER, END_LETTER, FIRST_BYTE, END_BYTE = range(4)
FIRST_HANGUL, LAST_HANGUL = 0xAC00, 0xD7A3
# Without a subject, the title is the first paragraph, up to so many words.
MAX_TITLE_WORDS = 30

_NEWLINE, _DOT, _PLUS, _SHARP, _AND, _AT, _PERCENT, _OPEN, _CLOSE, _DOLLAR, _EURO, _POUND, _HYPHEN = map(
    ord, "\n.+#&@%()$€£-"
)
_STOPS = tuple(map(ord, "!?。"))
_APOSTROPHES = tuple(map(ord, "'’"))
# A full stop after a shorter word with a capital is that of an abbreviation.
_LONGEST_ABBREVIATION = 4


class Words(NamedTuple):
    """Story i has the words from `offsets[i]` to `offsets[i + 1]`. Places are in `letters` and `data`."""

    offsets: Ints
    keys: Ints
    marks: SmallInts
    places: SmallInts
    letters: SmallInts
    data: bytes

    def spelling(self, word: int) -> str:
        first, end, _, _ = self.places[word].tolist()
        return self.letters[first:end].tobytes().decode("utf-32-le")


@leaf
def is_hangul(letter: int) -> bool:
    return FIRST_HANGUL <= letter <= LAST_HANGUL


@leaf
def _read_initials(
    data: bytes, position: int, characters: SmallInts, letters: SmallInts, end: int
) -> tuple[int, int]:
    """The rest of "U.S." after its first letter. Returns where it ends in `data` and in `letters`."""
    while data[position] == _DOT:
        role, code, after = read_character(data, position + 1, characters)
        if not role & ALPHABETS or read_character(data, after, characters)[0] >= roles.DIGIT:
            break
        letters[end], position, end = code, after, end + 1
    return position, end


@leaf
def _letter_case(data: bytes, position: int, end: int, plain: SmallInts, unlisted: Bytes) -> int:
    case = 0
    while position < end:
        code, position = read_code(data, position)
        case |= plain[unsigned(code)]
        if code >= BLOCK_SIZE and not plain[code]:
            unlisted[code // BLOCK_SIZE] = 1
    return case & (CAPITAL | SMALL)


@leaf
def _symbol_before(role: int, code: int) -> int:
    if role == roles.CURRENCY:
        return DOLLAR if code == _DOLLAR else EURO if code == _EURO else POUND if code == _POUND else CURRENCY
    return DOT if code == _DOT else HASH if code == _SHARP else AT if code == _AT else 0


@leaf
def _symbol_after(code: int, following: int, is_joined: bool) -> int:
    if code == _PLUS and following == _PLUS:
        return THEN_PLUSES
    if is_joined:
        return 0
    return THEN_PLUS if code == _PLUS else THEN_SHARP if code == _SHARP else THEN_PERCENT * (code == _PERCENT)


@leaf
def _part_marks(marker: int) -> int:
    if marker in (SUBJECT_MARKER, END_MARKER):
        return IN_STORY | IN_TITLE
    if marker == TEXT_MARKER:
        return IN_STORY
    return IN_OUTLET if marker == SENDER_MARKER else IN_TAGS * (marker == ROUTE_MARKER)


@compiled
def _scan(
    data: bytes, stories: int, characters: SmallInts, plain: SmallInts
) -> tuple[Ints, Ints, SmallInts, SmallInts, SmallInts, Bytes]:
    """The last result flags the blocks of Unicode that must be listed before the rest is right."""
    offsets, keys = np.zeros(stories + 1, np.int64), np.empty(len(data), np.int64)
    marks, places = np.empty(len(data), np.int32), np.empty((len(data), 4), np.int32)
    letters, accented = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    unlisted = np.zeros(roles.BLOCK_COUNT, np.uint8)
    count = story = position = end = newlines = 0
    part, coming, word_end, has_subject = IN_STORY | IN_TITLE, _OPENS_ALL, -1, False
    story_start = 0

    def emit(count: int, family: int, mark: int, first: int, end: int, start: int, stop: int) -> int:
        keys[unsigned(count)], marks[unsigned(count)] = (
            make_key(hash_letters(letters, first, end), family),
            mark,
        )
        places[count, FIRST_LETTER], places[count, END_LETTER] = first, end
        places[count, FIRST_BYTE], places[count, END_BYTE] = start, stop
        return count + (end > first)

    while position < len(data):
        role, code, after = read_character(data, position, characters)
        if role == roles.SPACE:
            coming, newlines = coming & ~_TOUCHING, newlines + (code == _NEWLINE)
            if newlines == 2 and count > story_start:
                coming |= OPENS_SENTENCE | OPENS_CLAUSE
                if part & IN_TITLE and not has_subject:
                    part, coming = IN_STORY, _OPENS_ALL
        elif role == roles.UNLISTED:
            unlisted[code // BLOCK_SIZE] = 1
        elif role == roles.MARKER:
            has_subject = code == SUBJECT_MARKER or (has_subject and code == TEXT_MARKER)
            part, coming, story_start = _part_marks(code), _OPENS_ALL, count
            part |= IN_TITLE * (code == TEXT_MARKER and not has_subject)
            if code == END_MARKER:
                story += 1
                offsets[story] = count
        elif role == roles.SYMBOL or role == roles.CURRENCY:
            if position == word_end:
                is_joined = read_character(data, after, characters)[0] >= roles.DIGIT
                marks[count - 1] |= _symbol_after(code, data[after], is_joined)
                length = places[count - 1, END_LETTER] - places[count - 1, FIRST_LETTER]
                is_whole = length > _LONGEST_ABBREVIATION or not marks[count - 1] & CAPITAL
                coming |= OPENS_SENTENCE * (code == _DOT and is_whole and not is_joined)
            if code == _AND and not coming & OPENS_CLAUSE:
                marks[count - 1] |= THEN_AMPERSAND
                coming |= AMPERSAND
            elif code != _HYPHEN and code not in _APOSTROPHES:
                coming |= OPENS_CLAUSE | OPENS_SENTENCE * (code in _STOPS)
            coming = coming & ~_TOUCHING | _symbol_before(role, code)
            part = part | IN_BRACKETS if code == _OPEN else part & ~IN_BRACKETS if code == _CLOSE else part
        elif role != roles.INVISIBLE:
            first, family, mark = end, WORD, part | coming
            if role < roles.DIGIT:
                lowest = roles.UNSPACED_MARK
                _, after, end = read_run(data, position, characters, letters, end, lowest, lowest)
                family = LITERAL if role == roles.EMOJI else WORD
            else:
                _, seen, after, end = read_word(data, position, characters, letters, end)
                if end == first + 1 and seen & ALPHABETS:
                    after, end = _read_initials(data, after, characters, letters, end)
                family = LITERAL if seen & roles.DIGIT else WORD
                is_dotted = end > first + 1 and data[read_code(data, position)[1]] == _DOT
                mark |= CAPITAL if is_dotted else _letter_case(data, position, after, plain, unlisted)
            if after - position > end - first and role >= roles.DIGIT:
                accented[first:end], stop, end = letters[first:end], end, first
                for letter in accented[first:stop]:
                    unlisted[letter // BLOCK_SIZE] |= not plain[letter]
                    # Korean particles follow foreign names too.
                    if end > first and is_hangul(letter) != is_hangul(letters[end - 1]):
                        count, first = emit(count, family, mark, first, end, position, after), end
                        family, mark = WORD, part
                    for each in (plain[letter] >> FLAG_BITS + SECOND_BITS, plain[letter] >> FLAG_BITS & 127):
                        letters[end] = each
                        end += each != 0
            count = emit(count, family, mark, first, end, position, after)
            if end > first:
                coming, word_end, newlines = 0, after, 0
            if count - story_start == MAX_TITLE_WORDS and not has_subject:
                part &= ~IN_TITLE
        position = after
    return offsets, keys[:count], marks[:count], places[:count], letters[:end], unlisted


def _bare(document: Document) -> Document:
    subject = document.fields.get("subject")
    return Document(document.text, {"subject": subject} if subject else {})


def read_words(documents: Sequence[Document], labels: Sequence[tuple[str, str]] = ()) -> Words:
    """Of the subject and the text; and, before them, of each story's `labels`: its outlet and its tags."""
    stories = [_bare(document) if document.fields else document for document in documents]
    if labels:
        stories = [
            Document(story.text, {**story.fields, "sender": outlet, "route": tags})
            for story, (outlet, tags) in zip(stories, labels, strict=True)
        ]
    data = pack(stories)
    while True:
        offsets, keys, marks, places, letters, unlisted = _scan(data, len(stories), CHARACTERS, PLAIN_LETTERS)
        if not unlisted.any():
            return Words(offsets, keys, marks, places, letters, data)
        for block in np.flatnonzero(unlisted).tolist():
            list_block(block)
            list_letters(block)
