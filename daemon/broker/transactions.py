"""The learner's writes: outputs and consumed offsets, together or not at all."""

from collections.abc import Mapping, Sequence

from gampo.daemon.broker.python_client import PythonConsumer, PythonProducer, committable, translated
from gampo.daemon.config.schema import Kafka
from gampo.daemon.records import Output, Partition


class Transactions:
    def __init__(self, settings: Kafka, consumer: PythonConsumer) -> None:
        """Fences the previous learner, and settles any transaction that it left open."""
        self._consumer = consumer
        self._producer = PythonProducer(settings, transactional_id=settings.learner_group)
        try:
            with translated("taking over as the learner"):
                self._producer.client.init_transactions()
        except BaseException:
            self.close()
            raise

    def commit(self, outputs: Sequence[Output], offsets: Mapping[Partition, int]) -> list[int]:
        """Returns the offset of each output. After a failure, close this: its successor aborts the rest."""
        client = self._producer.client
        with translated("committing a transaction"):
            client.begin_transaction()
            written = self._producer.write(outputs)
            # The group's generation goes along, so a learner that has lost the partition is refused here too.
            client.send_offsets_to_transaction(committable(offsets), self._consumer.client.group_metadata())
            client.commit_transaction()
        return written

    def close(self) -> None:
        self._producer.close()
