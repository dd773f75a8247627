"""Documents in, terms out. Every function here reads through the one scanner."""

from gampo.model.text.tokeniser import (
    TermCounts,
    Vocabulary,
    WordSequences,
    count_terms,
    spell_terms,
    spell_words,
    terms,
    word_sequences,
)

__all__ = [
    "TermCounts",
    "Vocabulary",
    "WordSequences",
    "count_terms",
    "spell_terms",
    "spell_words",
    "terms",
    "word_sequences",
]
