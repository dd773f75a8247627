"""Posts alerts to a webhook as a consumer of the alert topic, so a slow receiver delays only itself."""

from contextlib import closing

import msgspec

from gampo.daemon.broker.python_client import PythonConsumer, PythonProducer
from gampo.daemon.broker.reader import Reader
from gampo.daemon.config.schema import Kafka
from gampo.daemon.errors import Refusal
from gampo.daemon.logs import Log
from gampo.daemon.records import Alert, Record, next_offsets
from gampo.daemon.service.metrics import WEBHOOK_FAILED
from gampo.daemon.service.posting import Receiver
from gampo.daemon.service.worker import Shared, Worker

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 60
REST_S = 0.1

log = Log(__name__)

_alert_decoder = msgspec.json.Decoder(Alert)


class Webhook(Worker):
    def __init__(self, shared: Shared, name: str) -> None:
        super().__init__(f"webhook.{name}", shared)
        self._webhook = name
        self._settings = shared.config.webhooks[name]
        self._receiver = Receiver(name, self._settings)

    def _open_consumer(self, kafka: Kafka, group: str, instance: str) -> PythonConsumer:
        # One alert may take all its attempts between two polls.
        attempts_s = self._settings.attempts * (LONGEST_RETRY_S + self._settings.timeout_s)
        patient = msgspec.structs.replace(kafka, max_poll_interval_s=kafka.max_poll_interval_s + attempts_s)
        return PythonConsumer(patient, group, instance)

    def session(self) -> None:
        kafka, topics = self.config.kafka, [self.config.topics.alerts]
        with (
            closing(PythonProducer(kafka)) as producer,
            self.in_group(f"{kafka.group}.{self.name}", topics, self._open_consumer) as consumer,
        ):
            reader = Reader(consumer, self.shared.cluster, max_records=1, rest_s=REST_S)
            while True:
                for record in reader.read():
                    try:
                        self._handle(record)
                    except Refusal as refusal:
                        producer.write([self.shared.dead_letter(record, refusal)])
                        self.shared.metrics.dead_letters.labels(refusal.reason).inc()
                    consumer.commit(next_offsets([record]))
                self.beat()

    def _handle(self, record: Record) -> None:
        if record.fault:
            raise Refusal(*record.fault)
        try:
            alert = _alert_decoder.decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Refusal(WEBHOOK_FAILED, f"not an alert: {error}") from None
        if alert.webhook == self._webhook:
            self._deliver(alert)

    def _deliver(self, alert: Alert) -> None:
        attempt = 1
        while failure := self._receiver.post(alert):
            if not failure.may_pass or attempt == self._settings.attempts:
                self._count("failed")
                log.error(
                    "gave up on a post", webhook=self._webhook, alert_id=alert.alert_id, cause=failure.cause
                )
                raise Refusal(WEBHOOK_FAILED, f"{self._webhook}: {failure.cause}, attempt {attempt}")
            self._count("retried")
            self.stopping.wait(
                min(LONGEST_RETRY_S, max(FIRST_RETRY_S * 2 ** (attempt - 1), failure.retry_after_s))
            )
            self.beat()
            attempt += 1
        self._count("delivered")

    def _count(self, outcome: str) -> None:
        self.shared.metrics.webhook_posts.labels(self._webhook, outcome).inc()
