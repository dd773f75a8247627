"""Every metric. Label values are fixed words or names that an operator chose, never text from a record."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gampo.daemon.broker.python_client import UNDECODABLE
from gampo.daemon.broker.reader import OFFSETS_LOST
from gampo.daemon.learning import plan
from gampo.daemon.learning.alerts import SUPPRESSION_REASONS
from gampo.daemon.reading import limits
from gampo.daemon.service.histogram import BatchHistogram
from gampo.daemon.state.accuracy import accuracy_by_classifier
from gampo.daemon.state.entries import Waiting
from gampo.daemon.state.index import Index
from gampo.daemon.state.replica import Replica
from gampo.model.watches.definition import WATCH_LABELS

NO_LABEL = "none"
WEBHOOK_FAILED = "webhook_failed"
WEBHOOK_OUTCOMES = ("delivered", "retried", "failed")
DEAD_LETTER_REASONS = (
    *limits.REFUSAL_REASONS,
    *plan.REFUSAL_REASONS,
    UNDECODABLE[0],
    OFFSETS_LOST,
    WEBHOOK_FAILED,
)


class Metrics:
    def __init__(self, replica: Replica, index: Index) -> None:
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

        # Prometheus cannot see the first increase of a series that was not there before.
        for reason in DEAD_LETTER_REASONS:
            self.dead_letters.labels(reason)
        for outcome in plan.OUTCOMES:
            self.feedback.labels(outcome)
        for topic in replica.config.topics.messages:
            self.records.labels(topic)
            self.skipped.labels(topic)
        for webhook in replica.config.webhooks:
            for outcome in WEBHOOK_OUTCOMES:
                self.webhook_posts.labels(webhook, outcome)
        self._watches: set[str] = set()

    def follow_definitions(self) -> None:
        """Start the series of new classifiers and watches at zero, and drop those of removed watches."""
        with self._replica.lock:
            classifiers, watches = self._replica.classifiers, set(self._replica.watches)
        for name, entry in classifiers.items():
            self.unsure.labels(name)
            for label in entry.labels:
                self.messages.labels(name, label)
                self.expired.labels(name, label)
        for watch in watches ^ self._watches:
            series = [
                (self.alerts_sent, [watch]),
                *((self.alerts_suppressed, [watch, reason]) for reason in SUPPRESSION_REASONS),
                *((self.alerts_judged, [watch, label]) for label in WATCH_LABELS),
            ]
            for counter, labels in series:
                if watch in watches:
                    counter.labels(*labels)
                else:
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


class StateCollector(Collector):
    """What is read off the models and the database at each scrape."""

    def __init__(self, replica: Replica, index: Index) -> None:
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
        refitting = _gauge("refit_running", "1 while a refit is under way.", "classifier")
        with self._replica.lock:
            for name, learner in self._replica.learners().items():
                for label, count in learner.lesson_counts.items():
                    lessons.add_metric([name, label], count)
                terms.add_metric([name], learner.term_count)
                size.add_metric([name], learner.used_bytes)
            for name, entry in self._replica.classifiers.items():
                refitting.add_metric([name], entry.refit is not None)
        return [lessons, terms, size, refitting]

    def _accuracy(self) -> list[Metric]:
        confusion = CounterMetricFamily(
            "gampo_confusion_total",
            "Verdicts by what feedback then said of them.",
            labels=["classifier", "predicted", "actual", "sampled"],
        )
        corrections = CounterMetricFamily(
            "gampo_corrections_total", "Verdicts that feedback contradicted.", labels=["classifier"]
        )
        accuracy = _gauge(
            "accuracy_ratio", "Of the verdicts with feedback, the share it confirmed.", "classifier"
        )
        per_message = _gauge(
            "corrections_per_message_ratio", "Of all verdicts, the share corrected.", "classifier"
        )
        database = self._replica.store.database
        for name, figures in accuracy_by_classifier(database, list(self._replica.classifiers)).items():
            for cell in figures.confusion:
                confusion.add_metric(
                    [name, cell.predicted, cell.actual, str(cell.sampled).lower()], cell.verdicts
                )
            corrections.add_metric([name], figures.corrections)
            if figures.right_per_judged is not None:
                accuracy.add_metric([name], figures.right_per_judged)
            if figures.corrections_per_message is not None:
                per_message.add_metric([name], figures.corrections_per_message)
        return [confusion, corrections, accuracy, per_message]

    def _storage(self) -> Iterator[Metric]:
        store = self._replica.store
        for name, documentation, value in (
            ("waiting_feedback", "Feedback that waits for its message.", store.count_entries(Waiting)),
            ("index_entries", "Verdicts that feedback can refer to by id.", self._index.size()),
            ("database_bytes", "Size of the SQLite file.", store.database.size_bytes()),
            (
                "model_limit_bytes",
                "The limit on all models together.",
                self._replica.config.limits.model_mb * 1e6,
            ),
        ):
            yield GaugeMetricFamily(f"gampo_{name}", documentation, value)


def _gauge(name: str, documentation: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"gampo_{name}", documentation, labels=labels)
