"""The learn role: every learner stands by, and the one that owns the feedback partition works."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress

from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.python_client import PythonConsumer
from gampo.daemon.broker.reader import OnceReader, Reader
from gampo.daemon.learning.commands import Request
from gampo.daemon.learning.declarations import declare_config
from gampo.daemon.learning.joining import clear_submissions, submissions
from gampo.daemon.learning.plan import STEP_LESSONS, Report
from gampo.daemon.logs import Log
from gampo.daemon.records import Partition, Record
from gampo.daemon.service.active_learner import ActiveLearner
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.sightings import SightingFollower
from gampo.daemon.service.worker import Shared, Stopped, Worker

BUSY_WAIT_S = 0.01

log = Log(__name__)


class Learn(Worker):
    def __init__(self, shared: Shared, lessons: LessonFollower, sightings: SightingFollower) -> None:
        super().__init__("learn", shared)
        self._lessons = lessons
        self._sightings = sightings
        # True once it stands by, or has itself put this instance's lessons and configuration on the log.
        self.has_started = False

    def not_ready(self) -> str | None:
        return super().not_ready() or (None if self.has_started else "joining the learners' group")

    def session(self) -> None:
        # Joining can take the partition from a working learner, so be ready to work first.
        self.wait_until(lambda: self._lessons.has_caught_up and self._sightings.has_caught_up)
        kafka, topics = self.config.kafka, self.config.topics
        inputs = [topics.feedback, topics.candidates]
        with self.in_group(kafka.learner_group, inputs, PythonConsumer) as consumer:
            reader = OnceReader(consumer, self.shared.cluster, inputs, STEP_LESSONS)
            while True:
                if consumer.is_member and consumer.owns(Partition(topics.feedback, 0)):
                    self._lead(consumer, reader)
                else:
                    self.has_started |= consumer.is_member
                    self.read(reader)

    def _lead(self, consumer: PythonConsumer, reader: Reader) -> None:
        """Until the next rebalance, after which someone else may have led."""
        assignment = consumer.assignment_count

        def poll(wait_s: float) -> list[Record] | None:
            records = self.read(reader, wait_s)
            return records if consumer.is_member and consumer.assignment_count == assignment else None

        with closing(
            ActiveLearner(self.shared, consumer, self._lessons, self._sightings, self.beat)
        ) as learner:
            log.info("this instance is now the active learner")
            self.shared.metrics.learner_active.set(1)
            try:
                # These go first: feedback that was sent before the first start needs them.
                for requests in () if self.has_started else self._own_requests():
                    pending: deque[Report] = deque()
                    while not learner.carry_out(pending, requests):
                        if (records := poll(BUSY_WAIT_S)) is None:
                            return
                        learner.put_back(records)
                self.has_started = True
                records = []
                while (records := poll(BUSY_WAIT_S if records else 0)) is not None:
                    learner.step(records)
            except Stopped:
                with suppress(BrokerTrouble):
                    learner.copy_group_offsets()
                raise
            finally:
                self.shared.metrics.learner_active.set(0)

    def _own_requests(self) -> Iterator[Iterator[Request]]:
        store = self.shared.replica.store
        yield submissions(store)
        clear_submissions(store)
        yield iter(declare_config(self.config, store))
