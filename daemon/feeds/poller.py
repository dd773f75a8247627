"""Polls the feeds that are due, several at a time, and writes their new items to Kafka."""

import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from gampo.daemon.common.clock import Clock
from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.logs import Log
from gampo.daemon.common.records import Output
from gampo.daemon.common.threads import in_background
from gampo.daemon.config.schema import Config
from gampo.daemon.feeds.fetching import FetchFailure, fetch
from gampo.daemon.feeds.items import news_in
from gampo.daemon.feeds.sources import Feed
from gampo.daemon.feeds.turns import FeedStates, Outcome, Seen, Turn, encode_state
from gampo.daemon.kafka.cluster import Cluster
from gampo.daemon.kafka.interface import RetriableError
from gampo.daemon.kafka.python_client import PythonConsumer, PythonProducer
from gampo.daemon.kafka.reader import BATCH_RECORDS, OFFSETS_LOST, Reader, read_until
from gampo.daemon.kafka.topics import create_missing
from gampo.daemon.reading.sending import encode_message
from gampo.daemon.reading.types import Row

PARALLEL_POLLS = 32
IDLE_S, BUSY_S = 0.25, 0.02


log = Log(__name__)


class Poll(NamedTuple):
    feed: Feed
    outcome: Outcome
    seen: Seen
    rows: Sequence[Row] = ()
    problem: str = ""
    retry_after_s: float = 0


def _poll(feed: Feed, seen: Seen) -> Poll:
    """Whatever one feed does, the others go on."""
    try:
        if not (fetched := fetch(feed.address, seen.conditions, feed.settings.timeout_s)):
            return Poll(feed, "unchanged", seen)
        rows, items, unreadable = news_in(fetched, feed.settings, seen.items)
    except FetchFailure as failure:
        return Poll(feed, "failed", seen, (), str(failure), failure.retry_after_s)
    except Exception as error:
        # The text of any other error may quote the address.
        return Poll(
            feed,
            "failed",
            seen,
            (),
            error.detail if isinstance(error, InvalidRecord) else type(error).__name__,
        )
    problem = f"{unreadable:,} of its items cannot be read" if unreadable and rows else ""
    return Poll(feed, "fetched", Seen(seen.feed, fetched.conditions, items), rows, problem)


class Poller:
    def __init__(
        self, config: Config, feeds: Sequence[Feed], reader: Reader, producer: PythonProducer, clock: Clock
    ) -> None:
        self._config, self._reader, self._producer, self._clock = config, reader, producer, clock
        self.feeds = {feed.key: feed for feed in feeds}
        self.states = FeedStates(list(self.feeds))
        # These are polled whether they are due or not, and leave the set once somebody has.
        self.wanted: set[str] = set()
        self._name = secrets.token_hex(6)
        self._claimed: dict[str, int] = {}  # the round of each claim that has not come back yet
        self._running: dict[str, tuple[Turn, Future[Poll]]] = {}

    def step(self, only_wanted: bool = False) -> list[Poll]:
        """Returns the polls that it has finished."""
        self._claim(self.wanted if only_wanted else self.feeds)
        for record in self._reader.read(BUSY_S if self._claimed or self._running else 0):
            if record.fault and record.fault[0] == OFFSETS_LOST:
                raise RetriableError(f"topic {record.topic} was recreated or cut")
            if turn := self.states.apply(record):
                self._follow(turn)
        return [self._finish(key) for key, (_, work) in list(self._running.items()) if work.done()]

    def _follow(self, turn: Turn) -> None:
        if self._claimed.get(turn.feed, 0) <= turn.round:
            self._claimed.pop(turn.feed, None)
        if turn.owner == self._name:
            work = partial(_poll, self.feeds[turn.feed], self.states.seen[turn.feed])
            self._running[turn.feed] = turn, in_background("feed", work)
        elif not turn.owner and turn.at_ms:
            self.wanted.discard(turn.feed)

    def _claim(self, keys: Iterable[str]) -> None:
        now_ms, busy = self._clock(), self._claimed.keys() | self._running.keys()
        due = [
            turn
            for turn in map(self.states.turns.__getitem__, keys)
            if turn.feed not in busy
            and (
                turn.is_due(self.feeds[turn.feed].settings, now_ms)
                or (turn.feed in self.wanted and not turn.owner)
            )
        ]
        longest_waiting = sorted(due, key=lambda turn: turn.at_ms)[: max(0, PARALLEL_POLLS - len(busy))]
        claims = [replace(it, round=it.round + 1, owner=self._name, at_ms=now_ms) for it in longest_waiting]
        self._claimed |= {claim.feed: claim.round for claim in claims}
        self._note(claims)

    def _finish(self, key: str) -> Poll:
        """Items first. A crash before they are noted repeats them, and the learner drops the repeats."""
        claim, work = self._running.pop(key)
        feed, outcome, seen, rows, problem, retry_after_s = poll = work.result()
        topic_format, now_ms = self._config.topic_format(feed.topic), self._clock()
        if rows:
            # One key keeps a feed's items in order, a story before its correction.
            keys = [row.id if topic_format.key_is_id else key for row in rows]
            values = [encode_message(row, topic_format) for row in rows]
            self._producer.write(
                [Output(feed.topic, it.encode(), value) for it, value in zip(keys, values, strict=True)]
            )
        if outcome == "failed":
            turn = Turn(
                key, claim.round + 1, "", now_ms, claim.failures + 1, retry_after_s, claim.succeeded_ms
            )
        else:
            turn = Turn(key, claim.round + 1, "", now_ms, succeeded_ms=now_ms)
        self._note([turn] if seen == self.states.seen[key] else [seen, turn])
        if problem:
            log.warning("a feed has a problem", feed=feed.name, problem=problem, failures=turn.failures)
        return poll

    def give_up_claims(self) -> None:
        """So that nobody has to wait for them to run out."""
        rounds = {key: claim.round for key, (claim, _) in self._running.items()}
        self._note(
            [replace(self.states.turns[key], round=at + 1, owner="", at_ms=0) for key, at in rounds.items()]
        )

    def _note(self, states: Sequence[Turn | Seen]) -> None:
        if states:
            self._producer.write([encode_state(self._config.topics.feeds, state) for state in states])


@contextmanager
def open_poller(config: Config, feeds: Sequence[Feed], cluster: Cluster, clock: Clock) -> Iterator[Poller]:
    topics = config.topics
    create_missing(cluster, topics, (topics.feeds, *{feed.topic for feed in feeds}))
    if not (partitions := cluster.partitions([topics.feeds])):
        raise RetriableError(f"topic {topics.feeds} is not there yet")
    with ExitStack() as stack:
        consumer = stack.enter_context(closing(PythonConsumer(config.kafka)))
        producer = stack.enter_context(closing(PythonProducer(config.kafka)))
        poller = Poller(config, feeds, Reader(consumer, cluster, BATCH_RECORDS, IDLE_S), producer, clock)
        consumer.assign(cluster.starts(partitions))
        for records in read_until(consumer, ends := cluster.ends(partitions), BATCH_RECORDS):
            for record in records:
                poller.states.apply(record)
        # That may have read past the end, and dropped what it found there.
        consumer.assign(ends)
        try:
            yield poller
        finally:
            if not isinstance(sys.exception(), RetriableError):
                with suppress(RetriableError):
                    poller.give_up_claims()
