import re
from collections import Counter
from itertools import pairwise
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gampo.model.document import MAX_FIELD_CHARS, MAX_TEXT_CHARS, Document
from gampo.model.text.counting import MAX_TERMS
from gampo.model.text.packing import KINDS
from gampo.model.text.scanner import PAIRED_WORDS
from gampo.model.text.tokeniser import count_terms, spell_terms, spell_words, terms
from tests.model.sample_text import WORDS


def terms_of(text, **fields):
    return [term for term in terms(Document(text, fields)) if not term.startswith("length:")]


def keys_of(text, **fields):
    return count_terms([Document(text, fields)]).keys.tolist()


@pytest.mark.parametrize(
    "disguise",
    [
        "VOUCHER",
        "vou\u200bcher",
        "v\u043eucher",
        "v\u03bfucher",
        "ｖｏｕｃｈｅｒ",
        "𝐯𝐨𝐮𝐜𝐡𝐞𝐫",
        "vou\u00adcher",
        "v\u0336o\u0336ucher",
        "\ufeffvou\u3164cher\u202e",
    ],
)
def test_a_disguised_word_is_the_plain_word(disguise):
    assert terms_of(disguise) == ["voucher"]
    assert keys_of(disguise) == keys_of("voucher")


@pytest.mark.parametrize("word", ["сор", "привет", "ναι", "हिन्दी", "किताब", "مرحبا", "안녕하세요", "café"])
def test_real_words_of_other_scripts_are_untouched(word):
    assert terms_of(word) == [word]


def test_latin_letters_inside_a_russian_or_greek_word_are_folded_to_its_script():
    assert keys_of("пpивeт") == keys_of("привет")
    assert keys_of("λόγoς") == keys_of("λόγος")


def test_composed_and_decomposed_accents_agree():
    assert keys_of("cafe\u0301") == keys_of("CAFÉ") != keys_of("cafe")


def test_scripts_without_spaces_give_characters_and_their_pairs():
    assert terms_of("免费 礼，品") == ["免", "费", "免费", "礼", "费礼", ",", "品"]
    assert terms_of("ฟรี") == ["ฟ", "รี", "ฟรี"]


def test_numbers_and_money_have_a_shape():
    assert terms_of("£150") == ["£", "150", "shape:£000"]
    assert terms_of("10pm") == ["10pm", "shape:00a"]
    assert terms_of("٤٢") == ["42", "shape:00"]


def test_emoji_are_kept():
    assert terms_of("win🎁\ufe0f") == ["win", "🎁"]


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("win.example/x", ["win.example"]),
        ("see http://Win.Example, then", ["win.example"]),
        ("...www.win-big.example.", ["www.win-big.example"]),
        ("Done.Next 3.14/2 e.g. v1.2.3", []),
    ],
)
def test_hosts_in_text_are_url_terms(text, hosts):
    assert [term for term in terms_of(text) if term.startswith("url:")] == [f"url:{host}" for host in hosts]
    assert set(keys_of("", url=" ".join(hosts))[:-1]) <= set(keys_of(text))


def test_each_field_has_its_own_kind_of_term():
    assert terms_of("", sender="from:a.example x", attachment="application/pdf") == [
        "sender:from:a.example",
        "sender:x",
        "attachment:application/pdf",
    ]
    assert len({keys_of("", **{kind: "plum"})[0] for kind in KINDS}) == len(KINDS)


def test_a_subject_word_is_also_a_plain_word():
    assert terms_of("", subject="Plum") == ["plum", "subject:plum"]
    assert keys_of("", subject="Plum")[0] == keys_of("plum")[0]


def test_only_the_presence_of_hidden_text_counts():
    assert keys_of("claim", hidden="budget agenda") == keys_of("claim", hidden="x") != keys_of("claim")


def test_only_the_first_words_are_paired():
    pairs = [term for term in terms_of(" ".join(WORDS[:100])) if " " in term]
    assert pairs == [" ".join(pair) for pair in pairwise(WORDS[:PAIRED_WORDS])]


def test_length_is_a_term():
    assert [terms(Document("an " * words))[-1] for words in (0, 3, 100, 127)] == [
        "length:0",
        "length:3",
        "length:96",
        "length:96",
    ]


def test_the_papers_vocabulary_is_alphabetic_words_without_stop_words():
    document = Document("The plum, the PLUM and 3 pears!", {"subject": "Figs", "sender": "x"})
    _, keys, counts = count_terms([document], "paper")
    spelling = spell_words([document])
    assert [spelling[key] for key in keys.tolist()] == ["figs", "plum", "pears"]
    assert counts.tolist() == [1, 2, 1]


@pytest.mark.parametrize("filler", ["ab ", "é\u200b ", "1.", "\ufdfa", "\u0316\u0301"])
def test_only_the_capped_document_is_read(filler):
    document = Document(filler * MAX_TEXT_CHARS + " plum", {"subject": filler * MAX_FIELD_CHARS + " fig"})
    assert terms(document) == terms(document.capped())
    assert not {"plum", "fig"} & set(terms(document))


def test_distinct_terms_are_capped():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + MAX_TERMS)))
    assert count_terms([Document(text), Document("plum")]).offsets.tolist() == [0, MAX_TERMS, MAX_TERMS + 2]


def test_keys_never_change_within_a_tokeniser_version():
    # Stored lessons hold these keys. If they change, so must TOKENISER_VERSION.
    assert keys_of("voucher") == [-121734758209547263, 7961452878607616917]


texts = st.text(st.characters() | st.sampled_from("ab1.$/- \n免о\u200b\u0301\ud800"), max_size=40)
documents = st.builds(Document, texts, st.dictionaries(st.sampled_from(KINDS), texts, max_size=2))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(documents, max_size=4))
def test_counts_of_a_batch_agree_with_each_documents_spelt_terms(batch):
    offsets, keys, counts = count_terms(batch)
    spelling = spell_terms(batch)
    for document, (start, end) in zip(batch, pairwise(offsets), strict=True):
        counted = Counter()
        for key, count in zip(keys[start:end].tolist(), counts[start:end].tolist(), strict=True):
            counted[spelling[key]] += count
        assert counted == Counter(terms(document))


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("ᴠᴇʀɪғʏ your ᴀᴄᴄᴏᴜɴᴛ", "verify your account"),
        ("fo\u0310und pr\u064bofi\u0365le se\u0301nd", "found profile send"),
        ("your v o u c h e r, a V.О.U.C.H.E.R", "your voucher, a voucher"),
        ("f - r - e - e  m o n e y", "free money"),
        ("vօucher ꓑꓮꓬꓑꓮꓡ 🅵🆁🅴🅴 ΝΟw", "voucher paypal free now"),
        ("your \u202edrowssap\u202c now", "your password now"),
        ("пpивeт", "привет"),
    ],
)
def test_a_disguise_gives_the_plain_words(disguised, plain):
    assert terms(Document(disguised)) == terms(Document(plain))


@pytest.mark.parametrize("text", ["u.s.a", "a, b, c, d", "am i a b or c", "spät été", "이 그 저 수"])
def test_honest_letters_are_left_apart_and_keep_their_accents(text):
    assert {*re.findall(r"\w+", text)} <= {*terms(Document(normalize("NFD", text)))}
