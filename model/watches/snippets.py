"""A few words of a story, around the place that made it match."""

import numpy as np

from gampo.model.arrays import Ints
from gampo.model.compiler import compiled
from gampo.model.watches.words import END_BYTE, FIRST_BYTE, IN_STORY, IN_TITLE, OPENS_PART, Words

BYTES_BEFORE, SNIPPET_BYTES = 80, 220
_CLOSING_SIGNS = tuple(map(ord, '.!?")%+'))


@compiled
def _spans(words: Words, stories: Ints, shown: Ints) -> Ints:
    """For each: its first and its end byte, and whether it is cut before and after."""
    spans, marks, places = np.zeros((len(stories), 4), np.int64), words.marks, words.places
    for pair, story in enumerate(stories):
        end, word = words.offsets[story + 1], shown[pair]
        if word < 0 or marks[word] & IN_TITLE:
            # The alert shows the title anyway, so the start of the body says more.
            for other in range(max(word, words.offsets[story]), end):
                if marks[other] & OPENS_PART and marks[other] & IN_STORY and (word < 0 or other > word):
                    word = other
                    if not marks[other] & IN_TITLE:
                        break
        if word < 0:
            continue
        first = last = word
        while (
            not marks[first] & OPENS_PART
            and places[word, FIRST_BYTE] - places[first - 1, FIRST_BYTE] <= BYTES_BEFORE
        ):
            first -= 1
        start = places[first, FIRST_BYTE]
        while (
            last + 1 < end
            and not marks[last + 1] & OPENS_PART
            and places[last + 1, END_BYTE] - start <= SNIPPET_BYTES
        ):
            last += 1
        stop = places[last, END_BYTE]
        while words.data[stop] in _CLOSING_SIGNS and stop < places[last, END_BYTE] + 2:
            stop += 1
        spans[pair, 0], spans[pair, 1] = start, min(stop, start + 2 * SNIPPET_BYTES)
        spans[pair, 2], spans[pair, 3] = (
            not marks[first] & OPENS_PART,
            last + 1 < end and not marks[last + 1] & OPENS_PART,
        )
    return spans


def snippets(words: Words, stories: Ints, shown: Ints) -> list[str]:
    """`shown` is a word of each story, or negative for its start."""
    data = words.data
    return [
        "… " * before + " ".join(data[start:stop].decode(errors="ignore").split()) + " …" * after
        for start, stop, before, after in _spans(words, stories, shown).tolist()
    ]
