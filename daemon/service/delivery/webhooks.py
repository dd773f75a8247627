"""Posts alerts to a webhook as a consumer of the alert topic, so a slow receiver delays only itself."""

import time
from contextlib import closing
from typing import NamedTuple

import msgspec

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.logs import Log
from gampo.daemon.common.records import Alert, Partition, Record, Source
from gampo.daemon.kafka.python_client import PythonConsumer, PythonProducer
from gampo.daemon.kafka.reader import OnceReader
from gampo.daemon.service.delivery.posting import Receiver
from gampo.daemon.service.worker import Shared, Worker

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 60
REST_S = 0.1

log = Log(__name__)


class Attempt(NamedTuple):
    number: int = 1
    due: float = 0


class WebhookWorker(Worker):
    def __init__(self, shared: Shared, name: str) -> None:
        super().__init__(f"webhook.{name}", shared)
        self._webhook = name
        self._settings = shared.config.webhooks[name]
        self._receiver = Receiver(name, self._settings)
        self._retries: dict[Source, Attempt] = {}
        # Any member of the group may be waiting for the receiver.
        self.grace_s = self._settings.timeout_s

    def session(self) -> None:
        self.wait_until(lambda: self.shared.replica.is_loaded)
        kafka, topics = self.config.kafka, [self.config.topics.alerts]
        patient = msgspec.structs.replace(kafka, max_poll_interval_s=kafka.max_poll_interval_s + self.grace_s)
        with (
            closing(PythonProducer(kafka)) as producer,
            self.in_group(
                kafka.webhook_group(self._webhook), topics, lambda _, *names: PythonConsumer(patient, *names)
            ) as consumer,
        ):
            reader = OnceReader(consumer, self.shared.cluster, topics, 1, REST_S)
            while True:
                for record in self.read(reader):
                    try:
                        if not self._handle(record):
                            # It comes again, and meanwhile the group can rebalance.
                            consumer.seek(Partition(record.topic, record.partition), record.offset)
                            self.stopping.wait(FIRST_RETRY_S)
                    except InvalidRecord as refusal:
                        producer.write([self.shared.dead_letter(record, refusal)])
                        self.shared.metrics.dead_letters.labels(refusal.reason).inc()
                reader.commit()

    def _handle(self, record: Record) -> bool:
        """False if it is to be tried again."""
        alert = record.decoded(Alert, "webhook_failed")
        if alert.webhook != self._webhook or (payload := self._receiver.payload(alert)) is None:
            return True
        attempt = self._retries.get(record.source, Attempt())
        if time.monotonic() < attempt.due:
            return False
        self._retries.pop(record.source, None)
        if retry := self._post(alert.alert_id, payload, attempt.number):
            self._retries[record.source] = retry
        return not retry

    def _post(self, alert_id: str, payload: object, attempt: int) -> Attempt | None:
        """Returns the next attempt, if one is needed."""
        failure = self._receiver.post(alert_id, payload)
        if not failure:
            self._count("delivered")
            return None
        if not failure.may_pass or attempt == self._settings.attempts:
            self._count("failed")
            log.error("gave up on a post", webhook=self._webhook, alert_id=alert_id, cause=failure.cause)
            raise InvalidRecord("webhook_failed", f"{self._webhook}: {failure.cause}, attempt {attempt}")
        self._count("retried")
        pause_s = min(LONGEST_RETRY_S, max(FIRST_RETRY_S * 2 ** (attempt - 1), failure.retry_after_s))
        return Attempt(attempt + 1, time.monotonic() + pause_s)

    def _count(self, outcome: str) -> None:
        self.shared.metrics.webhook_posts.labels(self._webhook, outcome).inc()
