"""Polling feeds: as a worker of the daemon, or alone."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from prometheus_client import CollectorRegistry

from gampo.daemon.common.clock import system_clock
from gampo.daemon.common.errors import GampoError, UsageError
from gampo.daemon.common.logs import Log
from gampo.daemon.config.schema import Config
from gampo.daemon.feeds.poller import Poll, Poller, open_poller
from gampo.daemon.feeds.sources import Feed, configured_feeds
from gampo.daemon.kafka.cluster import Cluster
from gampo.daemon.kafka.interface import RetriableError
from gampo.daemon.service.endpoints import serving
from gampo.daemon.service.metrics import FeedMetrics
from gampo.daemon.service.worker import LONGEST_PAUSE_S, Shared, Worker

log = Log(__name__)


def _step(poller: Poller, metrics: FeedMetrics) -> None:
    metrics.turns = {feed.name: poller.states.turns[key] for key, feed in poller.feeds.items()}
    for poll in poller.step():
        metrics.polls.labels(poll.feed.name, poll.outcome).inc()
        metrics.items.labels(poll.feed.name).inc(len(poll.rows))


class FeedWorker(Worker):
    def __init__(self, shared: Shared) -> None:
        super().__init__("feeds", shared)
        self._feeds = configured_feeds(shared.config)
        self._metrics = FeedMetrics(shared.metrics.registry, [feed.name for feed in self._feeds])

    def session(self) -> None:
        with open_poller(self.config, self._feeds, self.shared.cluster, self.shared.clock) as poller:
            while True:
                self.beat()
                _step(poller, self._metrics)


def _required_feeds(config: Config) -> Sequence[Feed]:
    if not config.feeds:
        raise UsageError('there are no feeds: add [feeds.NAME] with url = "https://..." or opml = "FILE"')
    return configured_feeds(config)


def poll_once(config: Config) -> Iterator[Poll]:
    """Every feed, due or not, except those that another instance is polling just then."""
    feeds = _required_feeds(config)
    with Cluster(config.kafka) as cluster, open_poller(config, feeds, cluster, system_clock) as poller:
        poller.wanted.update(poller.feeds)
        while poller.wanted:
            yield from poller.step(only_wanted=True)


def run_feeds(config: Config, should_stop: Callable[[], bool]) -> None:
    """It needs no database, so it can run beside a daemon, which then has the port for metrics."""
    feeds, registry = _required_feeds(config), CollectorRegistry()
    metrics, reached_at = FeedMetrics(registry, [feed.name for feed in feeds]), time.monotonic()
    trouble: str | None = "connecting to Kafka"
    with ExitStack() as stack:
        try:
            stack.enter_context(
                serving(config.metrics, registry, {"/healthz": lambda: None, "/readyz": lambda: trouble})
            )
        except GampoError as error:
            log.warning("serving no metrics", problem=str(error))
        while not should_stop():
            try:
                with (
                    Cluster(config.kafka) as cluster,
                    open_poller(config, feeds, cluster, system_clock) as poller,
                ):
                    log.info("ready", feeds=len(feeds))
                    while not should_stop():
                        _step(poller, metrics)
                        trouble, reached_at = None, time.monotonic()
            except RetriableError as error:
                if time.monotonic() > reached_at + config.kafka.outage_limit_s:
                    raise GampoError(f"gave up after kafka.outage_limit_s: {error}") from None
                log.warning("will try again", problem=(trouble := str(error)))
                time.sleep(LONGEST_PAUSE_S)
