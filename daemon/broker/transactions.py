"""The learner's writes: outputs and consumed offsets, together or not at all."""

from collections.abc import Mapping, Sequence

from gampo.daemon.background import in_background
from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.python_client import PythonConsumer, PythonProducer, committable
from gampo.daemon.broker.python_connection import REQUEST_TIMEOUT_MS, translated
from gampo.daemon.config.schema import Kafka
from gampo.daemon.records import Output, Partition

# Kafka refuses a transaction until the last one's markers are written, and the client then sleeps this long.
RETRY_BACKOFF_MS = 20


class Transactions:
    """After any failure, close this: its successor settles what was left open."""

    def __init__(self, settings: Kafka, consumer: PythonConsumer) -> None:
        """Fences the previous learner, and settles any transaction that it left open."""
        self._consumer = consumer
        self._producer = PythonProducer(
            settings, transactional_id=settings.learner_group, retry_backoff_ms=RETRY_BACKOFF_MS
        )
        try:
            with translated("taking over as the learner"):
                self._producer.client.init_transactions()
        except BaseException:
            self.close()
            raise

    def begin(self, outputs: Sequence[Output]) -> list[int]:
        """Returns the offset of each output."""
        with translated("beginning a transaction"):
            self._producer.client.begin_transaction()
        return self._producer.write(outputs)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        client = self._producer.client
        # The group's generation goes along, so a learner that has lost the partition is refused here too.
        group = self._consumer.client.group_metadata()

        def finish() -> None:
            with translated("committing a transaction"):
                client.send_offsets_to_transaction(committable(offsets), group)
                client.commit_transaction()

        # kafka-python waits for these without limit, and drops their requests if a reconnection fails.
        try:
            in_background("commit", finish).result(REQUEST_TIMEOUT_MS / 1000)
        except TimeoutError:
            raise BrokerTrouble("Kafka did not confirm a transaction in time") from None

    def close(self) -> None:
        self._producer.close()
