import pytest

from gampo.model import tuning
from gampo.model.document import Document
from gampo.model.watches import relations
from gampo.model.watches.duplicates import RecentStories
from gampo.model.watches.simulation import replay
from gampo.model.watches.sketches import sketch
from tests.model.watches.stories import OTHER_NEWS, SHIPPING, documents, invented_words, one_watch

HEADLINE = "Harbour closed by storm"
BODY = ".\n".join(SHIPPING) + "."
STORY = f"{HEADLINE}\n\n{BODY}"
LONG_STORY = f"{HEADLINE}\n\n" + " ".join(invented_words(0, 3000))
EARNINGS = (
    "{0} said on Tuesday that its quarterly profit rose to {1} million dollars from {2} million "
    "a year earlier, helped by strong demand and lower costs. The board of {0} declared a regular "
    "dividend, payable next month."
)


LEAD = "The drug agency on Friday approved the new medicine made by Acme, after 3 years of trials."
FOOTER = " ".join(invented_words("footer", 300)) + "."
NOTICE = "A law firm is looking into claims on behalf of investors in {}. " + FOOTER
HEADING = "Harbour closed for a week after storm damages the north quay"


def relation(first, second):
    recent = RecentStories()
    recent.remember("watch", sketch(Document(first)), 0, "first")
    copies, followed = recent.earlier("watch", sketch(Document(second)))
    return "copy" if copies else "follows" if followed else "unrelated"


def seen(recent, watch, story):
    return bool(recent.earlier(watch, story).copies)


def is_copy(first, second):
    return relation(first, second) == "copy"


def test_one_story_under_three_ids_alerts_once():
    alerts = replay(one_watch("harbour"), documents([HEADLINE, f"UPDATE: {HEADLINE}", HEADLINE]))
    assert [(alert.position, alert.is_duplicate) for alert in alerts] == [(0, False), (1, True), (2, True)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (HEADLINE, "HARBOUR CLOSED BY STORM!"),
        (HEADLINE, "The harbour is closed by a storm"),
        (HEADLINE, f"UPDATE {HEADLINE}"),
        (HEADLINE, f"{HEADLINE} - Coast Gazette"),
        (HEADLINE, f"Eilmeldung: {HEADLINE}"),
        (f"BREAKING: {HEADLINE}", f"UPDATE 2-{HEADLINE} (Reuters)"),
        (f"[Updated] {HEADLINE} - AP", f"{HEADLINE} | BBC News"),
        ("Harbour closed", "UPDATE: Harbour closed"),
        ("风暴导致港口关闭", "【快讯】风暴导致港口关闭"),
        (f"By Staff Writer\n{STORY}", f"By Harbour RequestSink, Coast Gazette\n{STORY}"),
        (
            f"{HEADLINE}. Ships must wait. By Staff Writer",
            f"{HEADLINE}. Ships must wait. By Harbour RequestSink",
        ),
        (STORY, STORY.rpartition("\n")[0]),
        (STORY, STORY.replace("collapsed", "fell").replace("Monday", "Sunday")),
        (STORY, f"Gales shut northern docks\n\n{BODY}"),
        (BODY.replace("\n", " "), "LEITH (Wire) - " + BODY.replace("\n", " ") + " Read more online."),
        pytest.param(LONG_STORY, LONG_STORY[:15000], id="long"),
        ("", ""),
        (f"{HEADING} - Coast Post", f"{HEADING} - Plum Times"),
        (
            f"{HEADING} - Coast Post\n\n{HEADING} Coast Post",
            f"{HEADING} | plum.example\n\n{HEADING} plum.example",
        ),
        (
            f"{STORY} Points: 4. 12 comments. Updated 10:32",
            f"{STORY} Points: 90. 130 comments. Updated 11:05",
        ),
        (f"{HEADLINE}\n\nLEITH, May 3 (Wire) - {BODY}", f"{HEADLINE}\n\nHULL, May 4 (Coast Post) - {BODY}"),
        (f"{HEADLINE}\n\nTen ships wait. {BODY}", f"{HEADLINE}\n\n10 ships wait. {BODY}"),
        (f"{STORY} Read on at Coast Post.", f"{STORY} Read on at Plum Times."),
    ],
)
def test_copies(first, second):
    assert is_copy(first, second)
    assert is_copy(second, first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (HEADLINE, "Harbour reopened after storm"),
        (HEADLINE, "Airport closed by storm"),
        (HEADLINE, "Harbour not closed by storm"),
        (HEADLINE, f"{HEADLINE} reopens"),
        (f"Leith: {HEADLINE}", f"Hull: {HEADLINE}"),
        ("Harbour Closed By Winter Storm", "Harbour Closed By Fuel Spill"),
        ("Acme buys Globex", "Globex buys Acme"),
        ("Oil rises to 18 dollars", "Oil rises to 19 dollars"),
        (EARNINGS.format("Acme", 12, 9), EARNINGS.format("Globex", 31, 27)),
        (EARNINGS.format("Acme", 12, 9), EARNINGS.format("Globex", 12, 9)),
        (EARNINGS.format("Acme", 12, 9), EARNINGS.format("Acme", 31, 27)),
        (
            "ACME SETS DIVIDEND\n\nTen cents, payable in May",
            "GLOBEX SETS DIVIDEND\n\nTen cents, payable in May",
        ),
        (STORY, f"{HEADLINE}\n\n" + ".\n".join(OTHER_NEWS)),
        ("Morning briefing", f"Morning briefing\n\n{BODY}"),
        ("风暴导致港口关闭", "风暴导致机场关闭"),
        ("?", "!"),
        ("SWISS TRADE DEFICIT (JAN 209 MLN) - OFFICIAL", "GERMAN TRADE SURPLUS (JAN 7 BLN) - OFFICIAL"),
        (f"{HEADLINE}\n\nACME CORP (ACME) - {BODY}", f"{HEADLINE}\n\nGLOBEX CORP (GBX) - {BODY}"),
    ],
)
def test_different_stories(first, second):
    assert not is_copy(first, second)
    assert not is_copy(second, first)


@pytest.mark.parametrize(
    ("headline", "lead"),
    [
        ("CORRECTED-Agency backs Acme drug", LEAD),
        ("Agency backs Acme drug", f"{LEAD} (Corrects the name of the drug)"),
        ("Agency rejects Acme drug", LEAD.replace("approved", "blocked")),
        ("Agency backs Acme drug", LEAD.replace("approved", "rejected")),
        ("Agency backs Acme drug", LEAD.replace("approved", "has not approved")),
        ("Agency backs Acme drug", LEAD.replace("3 years", "5 years")),
        ("Agency backs Acme drug", LEAD.replace("3 years", "eight years")),
        ("Agency backs Acme drug", f"Doctors urged caution over side effects. {LEAD}"),
        ("UPDATE 2-Agency backs Acme drug", "Acme shares jumped as its first medicine won backing."),
        (
            "Acme halts trial after patient death",
            "Acme said that it has halted a trial after a patient died.",
        ),
        ("Doctors wary of Acme drug", f"Doctors urged caution over side effects. {LEAD}"),
    ],
)
def test_a_correction_or_a_new_lead_alerts_as_following_and_its_own_copy_does_not(headline, lead):
    first, second = f"Agency backs Acme drug\n\n{LEAD} {FOOTER}", f"{headline}\n\n{lead} {FOOTER}"
    alerts = replay(one_watch("acme"), documents([first, second, f"{second} (Wire)", first]))
    assert [(it.is_duplicate, it.follows) for it in alerts if not it.is_duplicate] == [
        (False, None),
        (False, 0),
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "Investor alert: firm opens an inquiry\n\n" + NOTICE,
        "INVESTOR ALERT: INQUIRY INTO {0}\n\n" + NOTICE.replace("{}", "{0}"),
        "Inquiry opens into {}\n\n" + FOOTER,
    ],
    ids=["body", "both", "headline"],
)
def test_one_notice_about_two_companies_is_two_stories(pattern):
    assert relation(pattern.format("Northern Bank"), pattern.format("Northwest Bank")) == "unrelated"


def test_a_subject_is_a_headline_and_sketches_stay_small():
    assert sketch(Document(BODY, {"subject": HEADLINE})) == sketch(Document(STORY))
    assert len(sketch(Document(LONG_STORY))) < 550


def test_memory_is_per_watch_and_ends_with_the_window_or_the_cap():
    recent, stories = RecentStories(max_stories=3), [sketch(Document(text)) for text in SHIPPING]
    for time_s, story in enumerate(stories):
        recent.remember("watch", story, time_s, None)
    assert [seen(recent, "watch", story) for story in stories] == [False, False, True, True, True]
    assert not seen(recent, "another", stories[-1])
    recent.expire(4)
    assert [seen(recent, "watch", story) for story in stories] == [False, False, False, False, True]


def test_a_crowded_template_is_searched_in_few_comparisons(monkeypatch):
    recent, compared = RecentStories(), []
    stories = [sketch(Document(EARNINGS.format("Acme", number, number + 5000))) for number in range(1001)]
    for story in stories[:-1]:
        recent.remember("watch", story, 0, None)
    assert seen(recent, "watch", stories[0])
    monkeypatch.setattr(
        "gampo.model.watches.duplicates.relation",
        lambda *pair: compared.append(pair) or relations.relation(*pair),
    )
    assert not seen(recent, "watch", stories[-1])
    assert 0 < len(compared) < 100


@pytest.mark.parametrize("damaged", [b"", b"short", b"\xff" * 29, b"\xff" * 30, b"\xff" * 999])
def test_a_damaged_sketch_is_a_copy_only_of_itself(damaged):
    recent = RecentStories()
    recent.remember("watch", damaged, 0, None)
    assert seen(recent, "watch", damaged)
    assert not seen(recent, "watch", sketch(Document(STORY)))


@pytest.mark.parametrize(("delay", "alerts"), [(0, 1), (3, 4)])
def test_a_replay_learns_feedback_after_its_delay(delay, alerts):
    options = {"feedback": lambda alert: "irrelevant", "find_duplicates": False, "batch_size": 1}
    assert (
        len(list(replay(one_watch("harbour"), documents([STORY] * 8), feedback_delay=delay, **options)))
        == alerts
    )


def test_a_replay_can_learn_feedback_before_the_next_story_of_a_batch():
    alerts = replay(
        one_watch("harbour"), documents([STORY] * 8), feedback=lambda _: "irrelevant", find_duplicates=False
    )
    assert [alert.position for alert in alerts] == [0]


def test_a_large_batch_joins_the_background_no_faster_than_small_ones():
    sizes = set()
    for batch_size in (50, 2000):
        watch_set = one_watch("harbour")
        assert list(replay(watch_set, documents(invented_words(0, 1500)), batch_size=batch_size)) == []
        sizes.add(watch_set.sample.count)
    assert len(sizes) == 1 and tuning.EAGER_SAMPLE < sizes.pop() < 500
