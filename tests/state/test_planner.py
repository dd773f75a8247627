"""What depends on the time, with a clock that the test moves."""

from itertools import count, takewhile

import msgspec
import pytest

from gampo.daemon.common.clock import MS_PER_HOUR
from gampo.daemon.common.records import MAX_RECORD_BYTES, Candidate, MessageRef, Record, Source
from gampo.daemon.config.schema import Config, WatchSettings, WebhookSettings
from gampo.daemon.learning.declarations import declare_config
from gampo.daemon.learning.plan import ReceivedRequest
from gampo.daemon.learning.planner import Planner
from gampo.daemon.operations.local_sink import LocalSink
from gampo.daemon.reading.types import Feedback, Message
from gampo.daemon.service.delivery.slack import slack_payload
from gampo.daemon.state.database import Database
from gampo.daemon.state.entries import SampledStory
from gampo.daemon.state.index import MessageIndex
from gampo.daemon.state.replica import Replica
from gampo.daemon.state.store import Store
from gampo.model import tuning
from gampo.model.document import Document
from gampo.model.watches.sketches import sketch
from tests.model.watches.stories import invented_words

CONFIG = Config(
    watches={
        "w": WatchSettings("harbour", max_alerts_per_hour=2, duplicate_window_hours=3),
        **{name: WatchSettings("harbour", webhook="chat") for name in "ab"},
        "digest": WatchSettings("harbour", webhook="chat", digest_minutes=60),
    },
    webhooks={"chat": WebhookSettings("http://127.0.0.1:1/")},
)


def candidate(text, watch="w"):
    story = Document(text)
    return Candidate(watch, text, story.content_hash(), Source("t", 0, 0), sketch=sketch(story))


class Bench:
    def __init__(self, store):
        self.now_ms = 1_000 * MS_PER_HOUR
        sink = LocalSink(CONFIG, store)
        sink.submit(declare_config(CONFIG, store))
        self.replica = sink.replica
        self.restart()

    def restart(self):
        index = MessageIndex(self.replica.store.database, CONFIG.limits)
        self.planner = Planner(self.replica, index, lambda: self.now_ms, self.fetch)

    def fetch(self, sources):
        return {source: [Message(None, Document(f"story {source.offset}"))] for source in sources}

    def applied(self, plan):
        self.replica.apply(plan.changes)
        return plan

    def alerts(self, *texts):
        return [
            alert.id for alert in self.applied(self.planner.plan_alerts(list(map(candidate, texts)))).alerts
        ]

    def summaries(self):
        plans = takewhile(bool, (self.applied(self.planner.plan_summaries()) for _ in count()))
        return [alert for plan in plans for alert in plan.alerts]


@pytest.fixture
def bench(tmp_path):
    with Database(tmp_path / "gampo.db", create=True) as database:
        yield Bench(Store(database))


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        [
            (0, "fog storm ice", "fog storm", ""),
            (0.01, "ice hail", "", "ice"),
            (0.9, "sleet", "", "hail"),
            (0.2, "fog rain", "rain", "sleet"),
            (2, "fog rain", "fog", ""),
        ],
        [
            (24, "fog storm ice", "fog storm", ""),
            (-24, "hail fog", "hail", "ice"),
            (0.5, "rain snow", "rain", ""),
        ],
    ],
    ids=["steady clock", "a day forward and back"],
)
def test_matches_past_the_cap_are_summarised_and_copies_are_held_for_their_window(bench, steps, restarts):
    for hours, matched, sent, summarised in steps:
        bench.now_ms += int(hours * MS_PER_HOUR)
        if restarts:
            bench.restart()
        assert [story.id for it in bench.summaries() for story in it.stories] == summarised.split()
        assert bench.alerts(*matched.split()) == sent.split()


def test_a_flood_is_summarised_whole_in_records_that_fit_kafka_and_one_slack_post(bench):
    texts = [f"{word} {'x' * 900}" for word in invented_words(0, 2500)]
    assert len(sent := bench.alerts(*texts)) == 2
    bench.now_ms += MS_PER_HOUR
    parts = bench.summaries()
    assert sorted(sent + [story.id for part in parts for story in part.stories]) == sorted(texts)
    assert max(len(msgspec.json.encode(part)) for part in parts) < MAX_RECORD_BYTES
    [post] = filter(None, map(slack_payload, parts))
    assert "2,498 more stories" in post["text"] and len(post["text"]) < 40_000


def test_a_digest_comes_once_an_interval_and_a_channel_gets_a_story_once(bench):
    def stories(*pairs):
        alerts = bench.applied(bench.planner.plan_alerts([candidate(*pair) for pair in pairs])).alerts
        return [(it.watch, it.id, it.also) for it in alerts if slack_payload(it)]

    assert stories(("fog", "digest"), ("fog", "a"), ("fog", "b"), ("ice", "digest")) == [
        ("a", "fog", ("b", "digest"))
    ]
    assert stories(("hail", "b")) == [("b", "hail", ())]
    bench.restart()
    assert stories(("UPDATE: hail", "a"), ("rain", "digest")) == []
    bench.now_ms += MS_PER_HOUR - 1
    assert bench.summaries() == []
    bench.now_ms += 1
    [digest] = bench.summaries()
    assert (digest.kind, sorted(story.id for story in digest.stories)) == ("digest", ["fog", "ice", "rain"])
    assert ["`fog`" in (text := slack_payload(digest)["text"]), "`ice`" in text] == [False, True]


def test_feedback_waits_for_its_whole_time_and_is_then_refused(bench):
    record = Record("feedback", 0, 0, bench.now_ms, None, b"{}")
    plan, _ = bench.planner.plan([ReceivedRequest(Feedback("absent", "relevant", "w"), record)])
    assert bench.applied(plan).outcomes == {"waiting": 1}
    bench.now_ms += MS_PER_HOUR - 1
    assert bench.planner.waiting_to_settle() == []
    bench.now_ms += 1
    plan = bench.applied(bench.planner.plan_waiting(bench.planner.waiting_to_settle()))
    assert [refusal.reason for _, refusal in plan.refusals] == ["unknown_id"]
    assert bench.planner.waiting_to_settle() == []


def test_the_oldest_stories_leave_the_sample_and_a_restart_finds_the_same_one(bench, monkeypatch):
    monkeypatch.setattr(tuning, "EAGER_SAMPLE", 10**6)
    hashes = [Document(f"story {at}").content_hash() for at in range(tuning.MAX_SAMPLE + 150)]
    for start in range(0, len(hashes), 50):
        refs = [MessageRef("", hashes[at], Source("t", 0, at)) for at in range(start, start + 50)]
        bench.applied(bench.planner.plan_sample(refs * 2))
    kept = {story.hash for story in bench.replica.store.entries(SampledStory)}
    assert kept == set(hashes[-tuning.BACKGROUND_SIZES[-1] - 100 :])
    restarted = Replica(bench.replica.store, CONFIG)
    restarted.load()
    before, after = (each.watch_set.sample.background.stories for each in (bench.replica, restarted))
    assert before.keys.tolist() == after.keys.tolist() and len(before.sizes) == tuning.BACKGROUND_SIZES[-1]
