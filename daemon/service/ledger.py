"""Commits the active learner's plans."""

from collections import Counter
from collections.abc import Callable, Mapping

import msgspec

from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.python_client import PythonConsumer
from gampo.daemon.broker.transactions import Transactions
from gampo.daemon.errors import GampoError
from gampo.daemon.learning.plan import Plan
from gampo.daemon.learning.teacher import now_ms
from gampo.daemon.records import Output, Partition
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.worker import Shared
from gampo.daemon.state.entries import Waiting, encode_change

REACH_STEP_S = 1


class Ledger:
    def __init__(
        self, shared: Shared, consumer: PythonConsumer, lessons: LessonFollower, beat: Callable[[], None]
    ) -> None:
        self._shared = shared
        self._lessons = lessons
        self._beat = beat
        self._topics = shared.config.topics
        self._transactions = Transactions(shared.config.kafka, consumer)
        self.offsets: dict[Partition, int] = {}

    def catch_up(self, offsets: Mapping[Partition, int]) -> None:
        while not self._lessons.reach(offsets, REACH_STEP_S):
            self._beat()

    def commit(self, plan: Plan, consumed: Mapping[Partition, int]) -> None:
        """The learn role's commit order. Before step 1 nothing has changed; after it, nothing is lost."""
        # 1. Lessons, alerts, dead letters and the offsets behind them, in one Kafka transaction.
        offsets = self.offsets | dict(consumed)
        read_up_to = self._lessons.position
        written = self._transactions.begin(self._outputs(plan))[: len(plan.changes)]
        if written and min(written) < read_up_to:
            raise BrokerTrouble(f"topic {self._topics.lessons} is shorter than the log that was read from it")
        self._transactions.commit(offsets)
        self.offsets = offsets
        # 2. This instance takes the lessons from the log, as every other does. The next plan builds on them.
        if written:
            self._read_back(written[-1])
        # 3. Bookkeeping, which a crash may lose.
        self._shared.index.record(plan.judgements)
        self._shared.index.expect([entry.id for entry in plan.changes.values() if isinstance(entry, Waiting)])
        self._count(plan)

    def _read_back(self, offset: int) -> None:
        self.catch_up({self._lessons.partition: offset + 1})
        if self._lessons.last_applied_offset < offset:
            raise GampoError(
                f"the broker confirmed offset {offset} of {self._topics.lessons} but does not deliver it, so "
                "feedback would be lost: recreate that topic, then run `gampo republish`"
            )

    def _outputs(self, plan: Plan) -> list[Output]:
        topics = self._topics
        return [
            *(encode_change(topics.lessons, key, entry) for key, entry in plan.changes.items()),
            *(
                Output(topics.alerts, alert.alert_id.encode(), msgspec.json.encode(alert))
                for alert in plan.alerts
            ),
            *(
                self._shared.dead_letter(report.record, refusal)
                for report, refusal in plan.refusals
                if report.record
            ),
        ]

    def _count(self, plan: Plan) -> None:
        metrics = self._shared.metrics
        metrics.feedback_to_model.observe_since(plan.reported_ms, now_ms())
        for counter, counts in (
            (metrics.dead_letters, Counter((refusal.reason,) for _, refusal in plan.refusals)),
            (metrics.expired, plan.expired),
            (metrics.alerts_sent, Counter((alert.watch,) for alert in plan.alerts)),
            (metrics.alerts_suppressed, plan.alerts_suppressed),
            (metrics.alerts_judged, plan.alerts_judged),
            (metrics.feedback, {(outcome,): count for outcome, count in plan.outcomes.items()}),
        ):
            for labels, count in counts.items():
                counter.labels(*labels).inc(count)

    def close(self) -> None:
        self._transactions.close()
