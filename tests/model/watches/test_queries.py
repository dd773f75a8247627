import subprocess
import sys
from fnmatch import fnmatchcase
from itertools import permutations

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gampo.model.document import Document, Origin
from gampo.model.watches.definition import Watch
from gampo.model.watches.parser import MAX_QUERY_CHARS, parse_query
from gampo.model.watches.watch_set import WatchSet
from tests.model.watches.stories import documents, matched, one_watch


def test_words_and_phrases_never_match_parts_of_words():
    watch_set = WatchSet({"star": Watch('"north star"'), "ore": Watch("ore")})
    matches = watch_set.match(documents(["north store", "The North Star", "iron ore."]), {})
    assert [(match.document_index, match.watch) for match in matches] == [(1, "star"), (2, "ore")]


@pytest.mark.parametrize(
    ("query", "hit", "miss"),
    [
        ("storm harbour", "Harbour closed by STORM", "harbour closed"),
        ("storm or gale", "a gale", "or"),
        ('"north star"', "north\nstar", "star north"),
        ("“north star”", "north star", "north of the star"),
        ("fog OR storm AND harbour", "fog", "storm"),
        ("(fog OR storm) AND harbour", "harbour fog", "fog"),
        ('(harbour OR port) AND NOT "port wine"', "wine at the port", "port wine"),
        ("port NOT (wine OR cheese)", "port", "port and cheese"),
        ("NOT NOT port", "port", "wine"),
        ('"war and peace"', "War and Peace", "peace and war"),
        ("covid-19", "COVID 19 cases", "covid cases reach 19"),
        ("boeing 747", "Boeing 747", "Boeing 737"),
        ("voucher", "ｖｏｕ\u200bｃｈｅｒ", "vouchers"),
        ("Гавань", "ГАВАНЬ закрыта", "гаваньский"),
        ("港口 NOT 葡萄酒", "风暴导致港口关闭", "香港的出口"),
        ("ท่าเรือ", "พายุปิดท่าเรือแล้ว", "เรือท่า"),
        ("🚢", "new 🚢!", "new 🚂!"),
        ("harb*", "Harbours closed", "a sharb turn"),
        ("harb*", "harb", "har"),
        ('"interest rate*"', "interest rates rise", "interest in rates"),
        ('"cent* bank*"', "central banks", "central to banks"),
        ("a380*", "A380s", "a38"),
        ("storm NEAR/2 port", "port shut by storm", "port shut by a storm"),
        ("storm near/0 port", "storm, port", "storm at port"),
        ('(fog OR "high wind*") NEAR/1 (port OR dock)', "high winds shut dock", "high winds have shut dock"),
        ("port NEAR/3 port", "port to port", "one port"),
        ('"storm port closed"~2', "closed: the port, after storm", "closed: the port, after a storm"),
        ('"storm port"~0', "storm port", "port storm"),
        ("port NOT wine NEAR/1 port", "wine was sold at the port", "port wine"),
        ("port -wine", "port", "port wine"),
        ("port –wine", "port", "port wine"),
        ('port -"red wine" -(rum OR gin)', "port wine", "port gin"),
        ("harbour OR port -wine", "harbour", "harbour wine"),
        ("-wine harbour OR port", "port", "port wine"),
        ("(harbour -wine) OR port", "port wine", "harbour wine"),
        ("title:storm", "Storm warning\n\nShips stay in", "Ships stay in\n\nA storm is due"),
        ('TITLE:(storm OR "high wind") -title:drill', "High wind\n\nno drill", "Storm drill\n\nhigh wind"),
        ("C++", "written in C++17", "vitamin C"),
        ("C", "vitamin C", "written in C++ or C#"),
        ("C#", "C# 9", "C++"),
        ("vitamin E OR ET", "Vitamin E", "vitamin et"),
        ("S&P", "the S&P 500", "P&O's p value"),
        (".NET", "ASP.NET Core", "NET PROFIT"),
        ("Disney+", "on Disney+.", "at Disney World"),
        ("Disney", "on Disney+.", "Disneyland"),
        ("$CAT", "long $CAT", "a CAT scan"),
        ("#AI", "news on #AI", "news on AI"),
        ("US", "the U.S. said", "tell us"),
        ('"U.S."', "the US said", "tell us"),
        ("NATO", "Nato meets", "nato in Italia"),
        ('"A storm"', "after a storm", "the storm"),
        ("expedition", "Expédition 33 sort demain", "expeditions"),
        ("Expédition", "the EXPEDITION", "expedit"),
        ("strasse OR lodz", "ŁÓDŹ", "strase"),
        ("straße", "STRASSE", "strase"),
        ("istanbul", "İSTANBUL'DA", "istanbullu"),
        ("ελλάδας", "ΕΛΛΑΔΑΣ", "ελλάδα"),
        ("ёлка", "ЕЛКА", "елки"),
        ("محمد", "مُحَمَّد", "محمود"),
        ("삼성전자", "삼성전자가 새 공장을 짓는다", "삼성 공장"),
        ("LG", "LG전자가", "LGBT"),
    ],
)
def test_query_language(query, hit, miss):
    assert matched(one_watch(query), [miss, hit, ""]) == [hit]


def test_the_subject_counts_and_other_fields_do_not():
    stories = [Document("closed", {"subject": "Harbour"}), Document("closed", {"sender": "harbour"})]
    assert [match.document_index for match in one_watch("harbour").match(stories, {})] == [0]


ORIGINS = {
    "post": Origin("https://www.Coast.example/a?b", "The Coast Post", language="en-GB"),
    "blog": Origin("http://blog.coast.example:8080/", "Dockside", language="DE"),
    "decoy": Origin("https://coast.example@notcoast.example/coast.example", language="eng"),
    "idn": Origin("https://küste.example/"),
    "none": None,
}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("site:coast.example", "post blog"),
        ("site:https://BLOG.coast.example/", "blog"),
        ("site:xn--kste-0ra.example", "idn"),
        ('source:"coast post" OR source:dock*', "post blog"),
        ("lang:en", "post"),
        ("lang:en_us OR lang:de", "blog"),
        ("storm -site:coast.example -lang:eng", "idn none"),
        ("post OR dockside OR source:storm", ""),
    ],
)
def test_fields_look_at_where_a_story_comes_from(query, expected):
    matches = one_watch(query).match(documents(["storm"] * len(ORIGINS)), {}, list(ORIGINS.values()))
    assert [list(ORIGINS)[match.document_index] for match in matches] == expected.split()


def test_a_title_is_the_subject_and_a_phrase_stays_on_one_side_of_it():
    stories = [Document("star", {"subject": "North"}), Document("north star", {"subject": "Sky"})]
    assert [match.document_index for match in one_watch("title:north").match(stories, {})] == [0]
    assert [match.document_index for match in one_watch('"north star"').match(stories, {})] == [1]


@pytest.mark.parametrize(
    ("query", "text", "snippet"),
    [
        ("crane", "Crane down\n\nIt fell at\nnoon.", "It fell at noon."),
        ("crane", "Crane down", "Crane down"),
        (
            "crane",
            "Crane down\n\n" + "7 " * 99 + "crane " + "8 " * 200,
            "… " + "7 " * 40 + "crane" + " 8" * 67 + " …",
        ),
        ("x1 NEAR/1 y1", "Title\n\nx1 " + "7 " * 99 + "y1 x1", "… " + "7 " * 40 + "y1 x1"),
    ],
)
def test_a_snippet_shows_the_match(query, text, snippet):
    assert [match.snippet for match in one_watch(query).match(documents([text]), {})] == [snippet]


def test_the_reason_names_what_was_found():
    (match,) = one_watch('Storm OR fog OR "north star" NOT wine').match(
        documents(["storm, north star, wine"]), {}
    )
    assert match.reason == 'mentions "Storm", "north star"'
    assert match.score > 0


@pytest.mark.parametrize(
    ("query", "position", "cause"),
    [
        ("", 1, "found the end"),
        ("port AND", 9, "found the end"),
        ("port OR OR wine", 9, "put it in quotes"),
        ('port "north star', 6, "never closed"),
        ("a (port OR wine", 3, "never closed"),
        ("port) wine", 5, "never opened"),
        ("port ()", 7, "expected a word"),
        ('port ""', 6, "holds no word"),
        ("NOT wine", 1, "nearly every story"),
        ("port OR NOT wine", 9, "nearly every story"),
        ("-wine", 1, "nearly every story"),
        ("port OR -wine", 9, "two ways"),
        ("port -wine OR harbour", 6, "two ways"),
        ("port - wine", 6, "to exclude"),
        ('"port"-wine', 7, "to exclude"),
        ("port !wine", 6, "to exclude"),
        ("+port wine", 1, "required anyway"),
        ("*bour", 1, "end of a word"),
        ("ha*bour", 1, "end of a word"),
        ('"port * wine"', 1, "in between"),
        ("h*", 1, "two characters"),
        ("layoff?", 1, "no . wildcard"),
        ('"wom?n"', 1, "no . wildcard"),
        ("negligen!", 1, "any ending"),
        ("x^2", 1, "no boosts"),
        ('"a b"^2', 6, "no boosts"),
        ("roam~", 1, "no fuzzy"),
        ('"roam"~2', 7, "2 to 16 words"),
        ('"a b"~', 6, "no fuzzy"),
        ('"a b"~101', 6, "at most 100"),
        ("hafen ODER schiff", 7, "operators are AND"),
        ("port ou havre", 6, "operators are AND"),
        ("порт ИЛИ гавань", 6, "operators are AND"),
        ("port && wine", 6, "AND or OR"),
        ("port NEAR wine", 6, "NEAR/5"),
        ("port AROUND(3) wine", 6, "NEAR/5"),
        ("port W/5 wine", 6, "NEAR/5"),
        ("port NEAR:5 wine", 6, "fields|NEAR/5"),
        ("a1 NEAR/2 b1 NEAR/2 c1", 14, "for more"),
        ("(a1 b1) NEAR/2 c1", 9, "joins two"),
        ("intitle:port", 1, "the fields are"),
        ("date:[2020 TO 2021]", 1, "the fields are"),
        ("[1 TO 5]", 1, "no ranges"),
        ("2020..2021", 1, "no ranges"),
        ("/port(s)/", 1, "no patterns"),
        ("https://news.example", 1, "site:"),
        ("title:", 7, "found the end"),
        ("title:(site:a.example)", 8, "inside"),
        ("site:news.example/sport", 6, "without a path"),
        ("site:reuters", 6, "whole host"),
        ("lang:english", 6, "language code"),
        ("port, harbour", 1, "AND or OR"),
        ("port | harbour", 6, "AND or OR"),
        ("'north star'", 1, "double quotes"),
        pytest.param("(" * 5000 + "port" + ")" * 5000, 34, "nest at most", id="parentheses"),
        pytest.param("NOT " * 2000 + "port", 133, "nest at most", id="negations"),
        pytest.param("port " * MAX_QUERY_CHARS, MAX_QUERY_CHARS + 1, "at most", id="long query"),
        pytest.param("x" * 300, 1, "at most", id="long word"),
    ],
)
def test_a_bad_query_is_refused_with_position_and_cause(query, position, cause):
    with pytest.raises(ValueError, match=f"character {position}: .*{cause}"):
        parse_query(query)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"label": "sport"}, "both"),
        ({"query": "a", "threshold": 80}, "probability"),
        ({"query": "("}, "query"),
        ({"about": "ports", "strict": True}, "keep to"),
        ({"about": "ports", "sensitivity": 5}, "from 0"),
        ({"about": "ports", "query": "port OR NOT wine"}, "nearly every story"),
    ],
)
def test_a_bad_definition_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        Watch(**fields)


def test_reading_a_definition_does_not_load_numpy():
    code = (
        "import sys, gampo.model.watches.definition as w; w.Watch('port'); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


_WORDS = st.sampled_from(["ant", "bee", "crow", "donkey"])
# Each query comes with the same condition in Python, on a text with a space at each end.
_QUERIES = st.recursive(
    st.lists(_WORDS, min_size=1, max_size=3).map(" ".join).map(lambda p: (f'"{p}"', f"(' {p} ' in text)")),
    lambda inner: (
        inner.map(lambda q: (f"NOT {q[0]}", f"(not {q[1]})"))
        | st.tuples(inner, st.sampled_from(["and", "or"]), inner).map(
            lambda t: (f"({t[0][0]} {t[1].upper()} {t[2][0]})", f"({t[0][1]} {t[1]} {t[2][1]})")
        )
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(_QUERIES, min_size=1, max_size=6),
    st.lists(st.lists(_WORDS, max_size=6).map(" ".join), min_size=3),
)
def test_many_queries_at_once_agree_with_python(queries, texts):
    conditions = {query: condition for query, condition in queries if not eval(condition, {"text": ""})}
    assume(conditions)
    matches = WatchSet({query: Watch(query) for query in conditions}).match(documents(texts), {})
    assert sorted((match.document_index, match.watch) for match in matches) == [
        (index, query)
        for index, text in enumerate(texts)
        for query in sorted(conditions)
        if eval(conditions[query], {"text": f" {text} "})
    ]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from(["ant", "bee", "cro*", "donk*"]), min_size=2, max_size=3),
    st.integers(1, 3),
    st.lists(st.lists(_WORDS | st.just("crown"), max_size=8), min_size=3),
)
def test_nearness_agrees_with_trying_every_placement(words, gap, texts):
    def is_near(text):
        return any(
            all(map(fnmatchcase, [text[at] for at in places], words))
            and max(places) - min(places) < len(words) + gap
            for places in permutations(range(len(text)), len(words))
        )

    expected = [" ".join(text) for text in texts if is_near(text)]
    assert matched(one_watch(f'"{" ".join(words)}"~{gap}'), list(map(" ".join, texts))) == expected


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'()" -*', " AND ", " OR ", " NOT ", " NEAR/2 ", "~2", "title:", "site:", "ab"])
        | st.text(max_size=3)
    ).map("".join)
)
def test_any_query_is_usable_or_refused_with_a_position(query):
    try:
        watch_set = one_watch(query)
    except ValueError as error:
        assert "at character" in str(error)
    else:
        assert matched(watch_set, [""]) == []
