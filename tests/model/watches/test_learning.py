import random

import numpy as np
import pytest

from gampo.model.document import Document, Origin
from gampo.model.interface import Verdicts
from gampo.model.watches.definition import Watch
from gampo.model.watches.watch_set import WatchSet
from tests.model.watches.stories import (
    MORE_SHIPPING,
    OTHER_NEWS,
    SHIPPING,
    documents,
    invented_stories,
    invented_words,
    matched,
    one_watch,
    teach,
)

WINE = "Vintage port from the Douro valley wins a tasting prize for its cellar"
MORE_WINE = "Douro valley cellar wins another tasting prize with vintage port"
FERRY = "Ferry crews walk out and sailings to the islands are cancelled"
MORE_FERRY = "More sailings to the islands cancelled as ferry crews stay out"


def verdicts(*rows):
    labels, probabilities = zip(*rows, strict=True)
    return Verdicts(labels, probabilities, probabilities, [False] * len(rows))


def sample(watch_set, texts):
    changes = watch_set.sample.changes_for({each.content_hash(): each for each in documents(texts)})
    watch_set.sample.apply(changes)
    return changes


def with_background(watch_set):
    sample(watch_set, invented_stories(range(100, 300)))
    return watch_set


@pytest.mark.parametrize("prepare", [lambda watch_set: watch_set, with_background])
def test_five_examples_alert_before_any_feedback(prepare):
    watch_set = prepare(one_watch())
    assert matched(watch_set, MORE_SHIPPING) == []
    teach(watch_set, "relevant", SHIPPING)
    assert matched(watch_set, OTHER_NEWS + MORE_SHIPPING + [""]) == MORE_SHIPPING
    reason = watch_set.match(documents(MORE_SHIPPING), {})[0].reason
    assert set(reason.partition(": ")[2].split(", ")) < {"harbour", "cargo", "port", "ships"}


@pytest.mark.parametrize(
    ("examples", "hit", "miss"),
    [
        (
            ["Der Hafen ist nach dem Sturm für die Schiffe gesperrt", "Die Schiffe warten vor dem Hafen"],
            "Sturm hält die Schiffe im Hafen",
            "Der Preis ist nach dem Urteil für die Kunden gestiegen",
        ),
        (["风暴导致港口的货轮停航了", "港口的货轮在等待"], "货轮已经离开港口", "他们的学校在这个月开学了"),
    ],
)
def test_function_words_of_other_languages_do_not_alert(examples, hit, miss):
    watch_set = one_watch()
    teach(watch_set, "relevant", examples)
    assert matched(watch_set, [miss, hit]) == [hit]


def test_a_large_first_batch_in_an_unknown_language_does_not_flood():
    watch_set, topics = one_watch(), [topic % 40 for topic in range(800)]
    teach(watch_set, "relevant", invented_stories([7] * 5, seed=1))
    matches = watch_set.match(documents(invented_stories(topics)), {})
    alerted = [topics[match.document_index] for match in matches]
    assert alerted.count(7) == 20
    assert len(alerted) < 25


def test_irrelevant_stops_a_story_and_its_like_but_not_the_keyword():
    watch_set, texts = one_watch("port"), [WINE, MORE_WINE, *SHIPPING, "Port closed"]
    assert matched(watch_set, texts) == texts
    teach(watch_set, "irrelevant", [WINE])
    assert matched(watch_set, texts) == texts[2:]


def test_a_missed_story_and_its_like_match_without_the_keywords():
    watch_set = one_watch("port")
    teach(watch_set, "relevant", [FERRY])
    assert matched(watch_set, [FERRY, MORE_FERRY, WINE, *OTHER_NEWS]) == [FERRY, MORE_FERRY, WINE]


@pytest.mark.parametrize("query", ["oracle AND peoplesoft", "peoplesoft"])
def test_confirming_right_alerts_does_not_widen_a_watch(query):
    watch_set, stories = with_background(one_watch(query)), invented_stories([7] * 40)
    inside, outside = (
        [f"oracle peoplesoft {it}" for it in stories[:25]],
        [f"oracle {it}" for it in stories[25:]],
    )
    teach(watch_set, "relevant", inside[:20])
    assert matched(watch_set, inside + outside) == inside
    missed = teach(watch_set, "relevant", outside[:1])
    assert len(matched(watch_set, outside)) > 10
    watch_set.lessons("watch").subtract(missed)
    assert matched(watch_set, outside) == []


@pytest.mark.parametrize(("query", "widens"), [("harbour OR dock", True), ("harbour AND cargo", False)])
def test_only_a_list_of_words_widens_once_its_alerts_have_been_both_right_and_wrong(query, widens):
    watch_set, stories = with_background(one_watch(query)), invented_stories([7] * 40 + [8] * 5)
    right = [f"{it} {'dock' if at % 2 and widens else 'harbour cargo'}" for at, it in enumerate(stories[:20])]
    teach(watch_set, "relevant", right)
    teach(watch_set, "irrelevant", [f"{it} harbour cargo" for it in stories[40:]])
    assert bool(matched(watch_set, stories[20:40])) == widens


def test_a_strict_watch_never_leaves_its_query_but_still_learns_within_it():
    watch_set = one_watch("port", strict=True, about="ferry sailings")
    teach(watch_set, "relevant", [FERRY])
    teach(watch_set, "irrelevant", [WINE])
    assert matched(watch_set, [FERRY, MORE_FERRY, WINE, SHIPPING[0]]) == [SHIPPING[0]]


@pytest.mark.parametrize(
    ("about", "hit"),
    [
        ("Harbours and cargo shipping", "Cargo ship runs aground outside the harbour"),
        ("Ferries", MORE_FERRY),
        ("Streiks der Hafenarbeiter", "Hafenarbeitern droht nach dem Streik die Kündigung"),
        ("Забастовка в портах", "В порту началась забастовка докеров"),
        ("항구 파업", "항구에서 파업이 시작됐다"),
        ("港口罢工", "工人在港口开始罢工"),
    ],
)
@pytest.mark.parametrize("prepare", [lambda watch_set: watch_set, with_background])
def test_a_description_finds_other_forms_of_its_words(about, hit, prepare):
    assert matched(prepare(one_watch(about=about)), [*OTHER_NEWS, hit]) == [hit]


def test_beside_a_subject_a_query_without_words_only_narrows():
    watch_set, texts = (
        one_watch("lang:en -islands", about="ferry crews"),
        ["Ferry crews strike"] * 2 + [FERRY, WINE],
    )
    origins = [Origin(language=code) for code in ("en", "de", "en", "en")]
    assert [match.document_index for match in watch_set.match(documents(texts), {}, origins)] == [0]


@pytest.mark.parametrize("start", [{"about": "cargo ships in the port"}, {"query": "port"}])
def test_sensitivity_moves_the_number_of_alerts(start):
    subjects = ["cargo ships in the port\n\n", "ships cargo ", "port "]
    texts = [words + " ".join(invented_words(size, 2**size)) for size in range(12) for words in subjects]
    texts += invented_stories(range(900))
    low, usual, high = (set(matched(one_watch(sensitivity=it, **start), texts)) for it in (0, 0.5, 1))
    assert set() < low < usual <= high and (usual < high or "query" in start)


def test_lessons_never_overrule_a_not_clause():
    watch_set, texts = one_watch("port NOT islands"), [FERRY, FERRY.replace("islands", "north")]
    teach(watch_set, "relevant", [FERRY] * 3)
    assert matched(watch_set, texts) == texts[1:]
    assert list(watch_set.scores(["watch"], documents(texts), {})[:, 0] > 0) == [False, True]


def test_reporting_only_wrong_alerts_does_not_sink_a_keyword_watch():
    watch_set = with_background(one_watch("port"))
    wrong, unjudged = (
        ["port " + text for text in invented_stories(topics)] for topics in (range(40), range(50, 70))
    )
    teach(watch_set, "irrelevant", wrong)
    assert matched(watch_set, wrong + unjudged) == unjudged


@pytest.mark.parametrize("length", [1, 10, 3000])
@pytest.mark.parametrize("prepare", [lambda watch_set: watch_set, with_background])
def test_a_lesson_decides_its_own_story(length, prepare):
    watch_set, text = prepare(one_watch("port")), " ".join(["port", *invented_words(1, length - 1)])
    # Against the grain of lessons that differ from it in one word.
    for label, other in [("irrelevant", "relevant"), ("relevant", "irrelevant")]:
        taught = teach(watch_set, other, [f"{text} {word}" for word in invented_words(2, 5)])
        taught += teach(watch_set, label, [text])
        assert bool(matched(watch_set, [text])) == (label == "relevant")
        watch_set.lessons("watch").subtract(taught)


def test_a_label_matches_from_its_threshold_and_learns():
    watch_set = one_watch(classifier="topics", label="Ships", threshold=0.8)
    texts = [SHIPPING[0], WINE, MORE_SHIPPING[0], FERRY, OTHER_NEWS[0]]
    said = {"topics": verdicts(("ships", 0.8), ("ships", 0.99), ("ships", 0.7), ("work", 0.9), (None, None))}
    assert matched(watch_set, texts, said) == texts[:2]
    assert watch_set.match(documents(texts), said)[1].reason == "topics calls it Ships (probability 0.99)"
    assert matched(watch_set, texts) == []
    teach(watch_set, "irrelevant", [WINE])
    teach(watch_set, "relevant", [FERRY])
    assert matched(watch_set, texts, said) == [SHIPPING[0], FERRY]


@pytest.mark.parametrize("query", ["cargo", "NOT vintage"])
def test_a_query_narrows_a_label(query):
    said = {"topics": verdicts(("ships", 0.9), ("ships", 0.9), ("work", 0.9))}
    watch_set = one_watch(query, classifier="topics", label="ships")
    assert matched(watch_set, [SHIPPING[0], WINE, SHIPPING[1]], said) == [SHIPPING[0]]


def test_spam_is_excluded_only_where_asked():
    watch_set = WatchSet({"clean": Watch("port", exclude_spam="mail"), "all": Watch("port")})
    teach(watch_set, "relevant", [WINE], "clean")
    matches = watch_set.match(
        documents([WINE] * 3), {"mail": verdicts(("spam", 0.6), ("ham", 0.9), (None, None))}
    )
    assert [match.document_index for match in matches if match.watch == "clean"] == [1, 2]
    assert [match.document_index for match in matches if match.watch == "all"] == [0, 1, 2]


def test_replicas_agree_in_any_order_and_subtracting_is_exact():
    learner, replica, texts = (
        one_watch("port"),
        one_watch("port"),
        documents([*MORE_SHIPPING, *OTHER_NEWS, WINE]),
    )
    untaught = replica.scores(["watch"], texts, {})[:, 0]
    sampled = sample(learner, OTHER_NEWS)
    taught = teach(learner, "relevant", [*SHIPPING, "", "?!"]) + teach(learner, "irrelevant", [WINE])
    for contribution in reversed(taught):
        replica.lessons("watch").add([contribution])
    # Each story twice: the second replaces the first.
    for hash in [*reversed(sampled), *sampled]:
        replica.sample.apply({hash: sampled[hash]})
    assert replica.lessons("watch").lesson_counts == {"irrelevant": 1, "relevant": 7}
    assert replica.lessons("watch").term_count == learner.lessons("watch").term_count > 50
    assert replica.match(texts, {}) == learner.match(texts, {})
    assert not np.array_equal(replica.scores(["watch"], texts, {})[:, 0], untaught)
    replica.lessons("watch").subtract(taught)
    replica.sample.apply(dict.fromkeys(sampled))
    for emptied in (replica.lessons("watch"), replica.sample):
        assert emptied.term_count == emptied.used_bytes == 0
    assert np.array_equal(replica.scores(["watch"], texts, {})[:, 0], untaught)


def test_bad_lessons_change_nothing():
    watch_set = one_watch()
    (good,) = teach(one_watch(), "relevant", [WINE])
    with pytest.raises(ValueError, match="length"):
        watch_set.lessons("watch").add([good, good[:-1]])
    with pytest.raises(ValueError, match="irrelevant, relevant"):
        teach(watch_set, "spam", [WINE])
    assert watch_set.lessons("watch").term_count == 0


def test_define_keeps_lessons_and_remove_drops_them():
    watch_set, texts = WatchSet({}), [WINE, FERRY, SHIPPING[0]]
    teach(watch_set, "relevant", [FERRY])
    assert matched(watch_set, texts) == []
    watch_set.define("watch", Watch("vintage"))
    assert matched(watch_set, texts) == [WINE, FERRY]
    watch_set.define("watch", Watch("cargo"))
    assert matched(watch_set, texts) == [FERRY, SHIPPING[0]]
    watch_set.remove("watch")
    assert matched(watch_set, texts) == []
    watch_set.define("watch", Watch("vintage"))
    assert matched(watch_set, texts) == [WINE]


def test_the_index_finds_what_scoring_every_story_finds_as_watches_come_and_go():
    chance, watch_set, names = random.Random(0), with_background(WatchSet({})), set()
    stream, alerts = documents(invented_stories(range(90), seed=1)), 0
    for turn, changes in enumerate([60, 1, 5, 40, 3, 45]):
        for topic in chance.sample(range(90), changes):
            if (name := f"topic-{topic}") in names and chance.random() < 0.5:
                watch_set.remove(name)
                names.remove(name)
            else:
                watch_set.define(name, Watch(chance.choice([None, invented_words(topic + 1, 1)[0]])))
                teach(watch_set, "relevant", invented_stories([topic] * 3, seed=turn + 2), name)
                names.add(name)
        sample(watch_set, invented_stories(range(300, 330), seed=turn))
        scores = {name: watch_set.scores([name], stream, {})[:, 0].tolist() for name in names}
        expected = [(at, name, score) for name in names for at, score in enumerate(scores[name]) if score > 0]
        assert sorted(match[:3] for match in watch_set.match(stream, {})) == sorted(expected)
        alerts += len(expected)
    assert alerts > 200


@pytest.mark.parametrize("query", [None, "port"])
def test_ranking_is_little_swayed_by_length(query):
    watch_set, on_topic = one_watch(query), " ".join(MORE_SHIPPING)
    teach(watch_set, "relevant", [] if query else SHIPPING)
    in_passing = " ".join([*OTHER_NEWS, "the port", *invented_words(0, 300)])
    texts = [on_topic, f"{on_topic} " * 20, in_passing, f"{in_passing} " * 5, OTHER_NEWS[2]]
    short, long, *others = watch_set.scores(["watch"], documents(texts), {})[:, 0]
    assert min(short, long) > max(others)
    assert 0.75 * short < long < 2 * short


def test_the_sample_grows_eagerly_and_then_sparsely():
    hashes = [Document(str(number)).content_hash() for number in range(4000)]
    watch_set = one_watch()
    assert all(map(watch_set.sample.wants, hashes))
    sample(watch_set, [f"story {number}" for number in range(500)])
    assert 100 < sum(map(watch_set.sample.wants, hashes)) < 170
