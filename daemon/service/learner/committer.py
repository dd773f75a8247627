"""Commits the active learner's plans."""

import time
from collections import Counter
from collections.abc import Callable, Mapping

import msgspec

from gampo.daemon.common.records import Output, Partition
from gampo.daemon.kafka.cluster import Commit, partitions_of
from gampo.daemon.kafka.interface import RetriableError
from gampo.daemon.kafka.python_client import PythonConsumer
from gampo.daemon.kafka.transactions import Transactions
from gampo.daemon.learning.plan import Plan
from gampo.daemon.operations.progress import as_progress, noted_offsets
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.metrics import add_counts
from gampo.daemon.service.worker import Shared
from gampo.daemon.state.entries import LEARNER, Changes, Progress, Waiting, encode_change
from gampo.daemon.state.revisions import outdated_revisions

REACH_STEP_S = 1


class PlanCommitter:
    def __init__(
        self, shared: Shared, consumer: PythonConsumer, lessons: LessonFollower, beat: Callable[[str], None]
    ) -> None:
        self._shared = shared
        self._lessons = lessons
        self._beat = beat
        self._topics = shared.config.topics
        self._inputs = shared.cluster.topics([self._topics.feedback, self._topics.candidates])
        self._transactions = Transactions(shared.config.kafka, shared.cluster, consumer)
        self.offsets: dict[Partition, int] = {}
        self._noted: dict[Partition, int] = {}
        self.written_at = time.monotonic()

    def recover(self) -> None:
        """Find where the predecessor stopped. It is fenced by now, so what is read here is final."""
        shared, cluster = self._shared, self._shared.cluster
        self._catch_up(cluster.ends([self._lessons.partition], with_open_transactions=True))
        if len(inputs := partitions_of(self._inputs)) != 2:
            raise RetriableError("the feedback and candidate topics are not there with one partition each")
        done = noted_offsets(shared.replica.store.entries(Progress), LEARNER, self._inputs)
        # The group is ahead if an operator has moved it on, or if the log has no progress yet.
        for partition, commit in cluster.commits(shared.config.kafka.learner_group).items():
            if partition in inputs and commit.note in ("", self._inputs[partition.topic].id):
                done[partition] = max(done.get(partition, 0), commit.offset)
        self.offsets = cluster.starts(inputs) | done

    def _catch_up(self, offsets: Mapping[Partition, int]) -> None:
        while not self._lessons.reach(offsets, REACH_STEP_S):
            self._beat(
                f"{self._topics.lessons} to be read to its end, which an open transaction would prevent"
            )

    def commit(self, plan: Plan, consumed: Mapping[Partition, int]) -> None:
        """The learn role's commit order. Before step 1 nothing has changed; after it, nothing is lost."""
        # 1. Lessons, alerts, dead letters and the offsets behind them, in one Kafka transaction.
        offsets = self.offsets | dict(consumed)
        outdated: Changes = dict.fromkeys(
            outdated_revisions(self._shared.replica.store.database, plan.changes)
        )
        changes = outdated | plan.changes | {entry.key: entry for entry in self._progress(offsets, plan)}
        read_up_to = self._lessons.position
        written = self._transactions.begin(self._outputs(changes, plan))[: len(changes)]
        if min(written) < read_up_to:
            raise RetriableError(
                f"topic {self._topics.lessons} is shorter than the log that was read from it"
            )
        self._transactions.commit({at: Commit(offsets[at], self._inputs[at.topic].id) for at in offsets})
        self.offsets = self._noted = offsets
        self.written_at = time.monotonic()
        # 2. This instance takes the lessons from the log, as every other does. The next plan builds on them.
        if plan.changes:
            self._catch_up({self._lessons.partition: written[-1] + 1})
        # 3. Bookkeeping, which a crash may lose.
        self._shared.index.record(plan.judgements)
        self._shared.index.expect([entry.id for entry in plan.changes.values() if isinstance(entry, Waiting)])
        self._count(plan)

    def _progress(self, offsets: dict[Partition, int], plan: Plan) -> list[Progress]:
        """What has moved. A transaction with nothing else for the log says again where it stands."""
        moved = dict(offsets.items() - self._noted.items())
        return as_progress(LEARNER, moved if moved or plan.changes else offsets, self._inputs)

    def _outputs(self, changes: Changes, plan: Plan) -> list[Output]:
        topics = self._topics
        return [
            *(encode_change(topics.lessons, key, entry) for key, entry in changes.items()),
            *(
                Output(topics.alerts, alert.alert_id.encode(), msgspec.json.encode(alert))
                for alert in plan.alerts
            ),
            *(
                self._shared.dead_letter(received.record, refusal)
                for received, refusal in plan.refusals
                if received.record
            ),
        ]

    def _count(self, plan: Plan) -> None:
        metrics = self._shared.metrics
        metrics.feedback_to_model.observe_since(plan.reported_ms, self._shared.clock())
        add_counts(metrics.dead_letters, Counter(refusal.reason for _, refusal in plan.refusals))
        add_counts(metrics.expired, plan.expired)
        add_counts(
            metrics.alerts_sent, Counter(it.watch for alert in plan.alerts for it in alert.each_story())
        )
        add_counts(metrics.alerts_suppressed, plan.alerts_suppressed)
        add_counts(metrics.alerts_judged, plan.alerts_judged)
        add_counts(metrics.feedback, plan.outcomes)

    def close(self) -> None:
        self._transactions.close()
