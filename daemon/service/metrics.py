"""Every metric. Label values are fixed words or names that an operator chose, never text from a record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gampo.daemon.common.errors import Reason
from gampo.daemon.feeds.turns import Outcome, Turn
from gampo.daemon.learning import plan
from gampo.daemon.learning.alerts import SUPPRESSION_REASONS
from gampo.daemon.learning.expiry import allowance
from gampo.daemon.learning.repair import owed_visits
from gampo.daemon.service.histogram import BatchHistogram
from gampo.daemon.state.accuracy import accuracy_by_classifier
from gampo.daemon.state.entries import BACKGROUND, Waiting
from gampo.daemon.state.index import MessageIndex
from gampo.daemon.state.replica import Replica
from gampo.model.interface import Trainable
from gampo.model.watches.definition import WATCH_LABELS
from gampo.model.watches.lessons import StoredStories

NO_LABEL = "none"
WEBHOOK_OUTCOMES = ("delivered", "retried", "failed")


class Metrics:
    def __init__(self, replica: Replica, index: MessageIndex) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self._replica = replica
        ProcessCollector(registry=self.registry)
        self.registry.register(StateCollector(replica, index))

        self.messages = self._counter("messages", "Verdicts issued.", "classifier", "label")
        self.unsure = self._counter(
            "unsure_verdicts", "Verdicts below their label's threshold.", "classifier"
        )
        self.records = self._counter("records", "Records processed from a message topic.", "topic")
        self.skipped = self._counter(
            "skipped_records", "Records with nothing to read, such as tombstones.", "topic"
        )
        self.dead_letters = self._counter("dead_letters", "Dead letters written.", "reason")
        self.feedback = self._counter("feedback", "Feedback by what became of it.", "outcome")
        self.expired = self._counter(
            "lessons_expired", "Lessons dropped to keep a limit.", "classifier", "label"
        )
        self.alerts_sent = self._counter("alerts_sent", "Alerts published.", "watch")
        self.alerts_suppressed = self._counter("alerts_suppressed", "Matches held back.", "watch", "reason")
        self.alerts_judged = self._counter(
            "alerts_judged", "Alerts that were given feedback.", "watch", "label"
        )
        self.webhook_posts = self._counter(
            "webhook_posts", "Attempts to post an alert.", "webhook", "outcome"
        )
        self.restarts = self._counter("worker_restarts", "Restarts after a failure that may pass.", "worker")

        self.processing = self._histogram("processing", "From reading a message to its acknowledged outputs.")
        self.end_to_end = self._histogram(
            "end_to_end", "From a message's timestamp to its acknowledged outputs."
        )
        self.feedback_to_model = self._histogram(
            "feedback_to_model", "From feedback's timestamp to the changed model."
        )

        self.lag = self._gauge("consumer_lag_records", "Records not yet processed.", "topic")
        self.ready = self._gauge("ready", "1 while /readyz says so.")
        self.learner_active = self._gauge("learner_active", "1 on the instance that is the active learner.")

        _start(self.dead_letters, get_args(Reason))
        _start(self.feedback, plan.OUTCOMES)
        _start(self.records, replica.config.topics.messages)
        _start(self.skipped, replica.config.topics.messages)
        _start(self.webhook_posts, replica.config.webhooks, WEBHOOK_OUTCOMES)
        self._watches: set[str] = set()

    def follow_definitions(self) -> None:
        """Start the series of new classifiers and watches at zero, and drop those of removed watches."""
        with self._replica.lock:
            classifiers, watches = self._replica.classifiers, set(self._replica.watches)
        for name, entry in classifiers.items():
            _start(self.unsure, [name])
            _start(self.messages, [name], entry.labels)
            _start(self.expired, [name], entry.labels)
        series: dict[Counter, list[Sequence[str]]] = {
            self.alerts_sent: [],
            self.alerts_suppressed: [SUPPRESSION_REASONS],
            self.alerts_judged: [WATCH_LABELS],
        }
        for counter, values in series.items():
            _start(counter, watches - self._watches, *values)
            for labels in product(self._watches - watches, *values):
                counter.remove(*labels)
        self._watches = watches

    def _counter(self, name: str, documentation: str, *labels: str) -> Counter:
        return Counter(f"gampo_{name}_total", documentation, labels, registry=self.registry)

    def _gauge(self, name: str, documentation: str, *labels: str) -> Gauge:
        return Gauge(f"gampo_{name}", documentation, labels, registry=self.registry)

    def _histogram(self, name: str, documentation: str) -> BatchHistogram:
        histogram = BatchHistogram(f"gampo_{name}_seconds", documentation)
        self.registry.register(histogram)
        return histogram


class FeedMetrics(Collector):
    """The counters are of this instance's own polls. `turns` are everyone's."""

    def __init__(self, registry: CollectorRegistry, feeds: Sequence[str]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.turns: Mapping[str, Turn] = {}
        self.polls = Counter(
            "gampo_feed_polls_total", "Polls of a feed.", ["feed", "outcome"], registry=registry
        )
        self.items = Counter("gampo_feed_items_total", "New items sent on.", ["feed"], registry=registry)
        _start(self.polls, feeds, get_args(Outcome))
        _start(self.items, feeds)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        failures = _gauge("feed_failures", "Polls that have failed in a row.", "feed")
        success = _gauge(
            "feed_last_success_timestamp_seconds", "When a poll last succeeded; 0 for never.", "feed"
        )
        for name, turn in self.turns.items():
            failures.add_metric([name], turn.failures)
            success.add_metric([name], turn.succeeded_ms / 1000)
        yield from (failures, success)


class StateCollector(Collector):
    """What is read off the models and the database at each scrape."""

    def __init__(self, replica: Replica, index: MessageIndex) -> None:
        self._replica = replica
        self._index = index

    def collect(self) -> Iterator[Metric]:
        if self._replica.is_loaded:
            yield from self._models()
            yield from self._accuracy()
            yield from self._storage()

    def _models(self) -> list[Metric]:
        lessons = _gauge("lessons", "Lessons in the model.", "classifier", "label")
        terms = _gauge("model_terms", "Distinct terms in the model.", "classifier")
        size = _gauge("model_bytes", "Memory that the model's statistics need.", "classifier")
        refitting = _gauge("refit_running", "1 while a refit is under way or due.", "classifier")
        replica = self._replica
        with replica.lock:
            models: dict[str, Trainable | StoredStories] = {**replica.trainables()}
            models |= {BACKGROUND: replica.watch_set.sample} if replica.watches else {}
            for name, model in models.items():
                for label, count in model.lesson_counts.items():
                    lessons.add_metric([name, label], count)
                terms.add_metric([name], model.term_count)
                size.add_metric([name], model.used_bytes)
            for name, entry in replica.definitions.items():
                refitting.add_metric([name], entry.refit is not None or entry.generation.is_outdated)
        return [lessons, terms, size, refitting]

    def _accuracy(self) -> list[Metric]:
        cell = "classifier", "predicted", "actual", "sampled"
        confusion = _total("confusion", "Verdicts by what feedback then said of them.", *cell)
        corrections = _total("corrections", "Verdicts that feedback contradicted.", "classifier")
        accuracy = _gauge(
            "accuracy_ratio", "Of the verdicts with feedback, the share it confirmed.", "classifier"
        )
        per_message = _gauge(
            "corrections_per_message_ratio", "Of all verdicts, the share corrected.", "classifier"
        )
        database = self._replica.store.database
        for name, figures in accuracy_by_classifier(database, list(self._replica.classifiers)).items():
            for *labels, sampled, verdicts in figures.confusion:
                confusion.add_metric([*map(str, labels), str(sampled).lower()], verdicts)
            corrections.add_metric([name], figures.corrections)
            if figures.right_per_judged is not None:
                accuracy.add_metric([name], figures.right_per_judged)
            if figures.corrections_per_message is not None:
                per_message.add_metric([name], figures.corrections_per_message)
        return [confusion, corrections, accuracy, per_message]

    def _storage(self) -> Iterator[Metric]:
        store = self._replica.store
        limits = allowance(store, self._replica.config.limits)
        owed = owed_visits(store)
        for name, documentation, value in (
            ("waiting_feedback", "Feedback that waits for its message.", store.count_entries(Waiting)),
            ("repair_visits", "Visits to stored lessons that the learner has yet to make.", owed),
            ("index_entries", "Verdicts that feedback can refer to by id.", self._index.size()),
            ("database_bytes", "Size of the SQLite file.", store.database.size_bytes()),
            ("model_limit_bytes", "The limit on all models together.", limits.model_mb * 1e6),
        ):
            yield GaugeMetricFamily(f"gampo_{name}", documentation, value)


def _start(counter: Counter, *values: Iterable[str]) -> None:
    """Prometheus cannot see the first increase of a series that was not there before."""
    for labels in product(*values):
        counter.labels(*labels)


def _gauge(name: str, documentation: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"gampo_{name}", documentation, labels=labels)


def _total(name: str, documentation: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"gampo_{name}_total", documentation, labels=labels)


def add_counts(counter: Counter, counts: Mapping[Any, int]) -> None:
    """A key is the value of the counter's one label, or a tuple of values."""
    for labels, count in counts.items():
        counter.labels(*labels if isinstance(labels, tuple) else [labels]).inc(count)
