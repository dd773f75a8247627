"""What the learner does for as long as it owns the feedback partition."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial

import msgspec

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.records import Candidate, Partition, Record, Source
from gampo.daemon.kafka.originals import Originals
from gampo.daemon.kafka.python_client import PythonConsumer
from gampo.daemon.learning.commands import decode_requests
from gampo.daemon.learning.plan import STEP_LESSONS, Plan, ReceivedRequest
from gampo.daemon.learning.planner import Planner
from gampo.daemon.learning.repair import plan_repair
from gampo.daemon.operations.progress import as_progress
from gampo.daemon.reading.message import MessageReader, PartlyInvalid
from gampo.daemon.reading.types import Message
from gampo.daemon.service.learner.committer import PlanCommitter
from gampo.daemon.service.learner.enrolments import EnrolmentsFirst
from gampo.daemon.service.learner.indexer import Indexer
from gampo.daemon.service.quarantine import Quarantine
from gampo.daemon.service.worker import Shared
from gampo.daemon.state.entries import LogIdentity, Progress, Repair, Waiting, new_token

# Between two polls, no kind of work goes on for much longer than this.
TURN_S = 1
TIMER_INTERVAL_S = 0.5
# Repairs wait for a pause this long in the feedback, so as not to delay it, but never for longer than this.
REPAIR_PAUSE_S, MAX_REPAIR_DELAY_S = 0.05, 0.25
FEWEST_REQUESTS = 32
# The other groups' offsets are copied to the log this often.
COPY_INTERVAL_S = 2
# Only a write closes a segment, and forgotten text stays until its segment is closed.
WRITES_PER_SEGMENT = 24


class Leader:
    """All its state is tentative. After any failure it is dropped, and a new one starts from the log."""

    def __init__(
        self,
        shared: Shared,
        consumer: PythonConsumer,
        committer: PlanCommitter,
        originals: Originals,
        indexer: Indexer,
        quarantine: Quarantine,
    ) -> None:
        self._shared, self._consumer, self._committer = shared, consumer, committer
        self._originals, self._indexer, self._quarantine = originals, indexer, quarantine
        self._feedback = Partition(shared.config.topics.feedback, 0)
        self._candidates = Partition(shared.config.topics.candidates, 0)
        self._readers = cache(lambda topic: MessageReader(shared.config.topic_format(topic)))
        self._may_be_over_limits = self.may_owe_repairs = True
        self._timers_due = self._copy_due = self._learnt_at = self._repaired_at = 0.0
        config = shared.config
        self._groups = [config.kafka.group, *map(config.kafka.webhook_group, config.webhooks)]
        self._group_topics = shared.cluster.topics([*config.topics.messages, config.topics.alerts])
        self._requests_per_turn = FEWEST_REQUESTS
        self._planner = Planner(shared.replica, shared.index, shared.clock, self._fetch)
        store = shared.replica.store
        committer.recover()
        self._enrolments = EnrolmentsFirst(shared, self._committer.offsets[self._feedback])
        for partition in self._committer.offsets:
            self._rewind(partition)
        plan = Plan()
        if not store.entries(LogIdentity):
            plan.put(LogIdentity(new_token()))
        # Even an empty plan gives the group its offsets back.
        self._commit(plan)
        shared.index.stop_expecting()
        shared.index.expect([waiting.id for waiting in store.entries(Waiting)])

    def _rewind(self, partition: Partition) -> None:
        is_ahead = self._enrolments.is_under_way and partition == self._feedback
        offset = self._enrolments.offset if is_ahead else self._committer.offsets[partition]
        self._consumer.seek(partition, offset)

    def _fetch(self, sources: Collection[Source]) -> dict[Source, Sequence[Message]]:
        def read(record: Record) -> Sequence[Message]:
            try:
                return self._readers(record.topic).read(record.value or b"", record.key)
            except PartlyInvalid as refusal:
                return refusal.messages

        messages = {}
        for record in self._originals.fetch(sources):
            with suppress(InvalidRecord):
                messages[record.source] = self._quarantine.read(record, read)
        return messages

    def step(self, records: list[Record]) -> None:
        if feedback := [record for record in records if record.topic == self._feedback.topic]:
            self._learn(feedback)
            self._learnt_at = time.monotonic()
        candidates = [record for record in records if record.topic == self._candidates.topic]
        if not self._enrolments.is_under_way:
            if candidates:
                self._publish(candidates)
            self._do_chores()
            return
        if candidates:
            self._rewind(self._candidates)
        if self._enrolments.finish_at(self._consumer.positions().get(self._feedback, -1)):
            self._rewind(self._feedback)

    def _commit(self, plan: Plan, consumed: dict[Partition, int] | None = None) -> None:
        self._committer.commit(plan, consumed or {})
        self._may_be_over_limits |= bool(plan.changes)
        if not self.may_owe_repairs and any(key[0] == Repair.kind() for key in plan.changes):
            self.may_owe_repairs, self._repaired_at = True, time.monotonic()

    def _index_is_current(self) -> bool:
        """Only an index that has every verdict so far can say that an id is unknown, or unambiguous."""
        return self._indexer.reach(self._shared.cluster.ends(self._indexer.partitions), TURN_S)

    def _learn(self, records: list[Record]) -> None:
        if not self._index_is_current():
            self._rewind(self._feedback)
            return
        requests, taken = self._decode(records)
        empty = [
            record.offset
            for record in records[:taken]
            if record.value is None and not record.fault and self._enrolments.is_due(record)
        ]
        deadline = time.monotonic() + TURN_S
        while True:
            plan, finished = self._plan_some(requests) if requests else (Plan(), 0)
            del requests[:finished]
            end = (
                requests[0].record.offset
                if requests and requests[0].record
                else records[taken - 1].offset + 1
            )
            plan.outcomes["skipped"] += sum(
                self._committer.offsets[self._feedback] <= at < end for at in empty
            )
            self._enrolments.note(plan, end, finished)
            if plan or not self._enrolments.is_under_way:
                self._commit(plan, {} if self._enrolments.is_under_way else {self._feedback: end})
            if not requests and taken == len(records):
                return
            if not requests or time.monotonic() > deadline:
                self._rewind(self._feedback)
                return

    def _decode(self, records: list[Record]) -> tuple[list[ReceivedRequest], int]:
        """The requests in as many of the first records as a turn has time for, and how many those are."""
        decode = partial(decode_requests, formats=list(self._shared.config.messages.values()))
        requests: list[ReceivedRequest] = []
        deadline = time.monotonic() + TURN_S
        for taken, record in enumerate(records, 1):
            try:
                if self._enrolments.is_due(record):
                    requests += [
                        ReceivedRequest(request, record) for request in self._quarantine.read(record, decode)
                    ]
            except InvalidRecord as refusal:
                requests.append(ReceivedRequest(refusal, record))
            if time.monotonic() > deadline:
                return requests, taken
        return requests, len(records)

    def _plan_some(self, requests: list[ReceivedRequest]) -> tuple[Plan, int]:
        """As many as fit a turn at the last pace: each message that is far from the others costs a fetch."""
        count = 1 if self._quarantine.is_careful else self._requests_per_turn
        while count < len(requests) and requests[count].record is requests[count - 1].record:
            count += 1
        started = time.perf_counter()
        records = {
            received.record.offset: received.record for received in requests[:count] if received.record
        }
        with self._quarantine.handling(list(records.values())):
            plan, finished = self._planner.plan(requests[:count])
        fitting = finished * TURN_S / (time.perf_counter() - started)
        self._requests_per_turn = max(FEWEST_REQUESTS, int(min(fitting, 4 * count, STEP_LESSONS)))
        return plan, finished

    def _publish(self, records: list[Record]) -> None:
        candidates, refusals = [], []
        for record in records:
            try:
                candidates.append(record.decoded(Candidate, "bad_candidate"))
            except InvalidRecord as refusal:
                refusals.append((ReceivedRequest(refusal, record), refusal))
        plan = self._planner.plan_alerts(candidates)
        plan.refusals += refusals
        self._commit(plan, {self._candidates: records[-1].offset + 1})

    def _do_chores(self) -> None:
        is_due = time.monotonic() > self._timers_due
        if is_due:
            self._timers_due = time.monotonic() + TIMER_INTERVAL_S
            if plan := self._planner.plan_old_alerts():
                self._commit(plan)
            deadline = time.monotonic() + TURN_S
            while time.monotonic() < deadline and (plan := self._planner.plan_summaries()):
                self._commit(plan)
            offered = [self._indexer.offered.popleft() for _ in range(len(self._indexer.offered))]
            if offered and (plan := self._planner.plan_sample(offered)):
                self._commit(plan)
            self._keep_up_progress()
        if is_due or self._shared.index.has_arrivals:
            self._settle_waiting()
        if plan := self._planner.plan_refit():
            self._commit(plan)
        # Expiry gets a whole turn, so that a flood of feedback cannot outrun it.
        deadline = time.monotonic() + TURN_S
        while self._may_be_over_limits and time.monotonic() < deadline:
            self._may_be_over_limits = False
            if plan := self._planner.plan_expiry():
                self._commit(plan)
        self._repair()

    def _repair(self) -> None:
        due_at = min(self._learnt_at + REPAIR_PAUSE_S, self._repaired_at + MAX_REPAIR_DELAY_S)
        if self.may_owe_repairs and time.monotonic() > due_at:
            if plan := plan_repair(self._shared.replica):
                self._committer.commit(plan, {})
            self.may_owe_repairs, self._repaired_at = bool(plan), time.monotonic()

    def _keep_up_progress(self) -> None:
        """Between two batches, the consumer can only be ahead by markers and aborted records."""
        offsets = self._committer.offsets
        passed = {at: offset for at, offset in self._consumer.positions().items() if offset > offsets[at]}
        quiet_ms = 1000 * (time.monotonic() - self._committer.written_at)
        if passed or quiet_ms > self._shared.topic_facts.segment_age_ms / WRITES_PER_SEGMENT:
            self._commit(Plan(), passed)
        if time.monotonic() > self._copy_due:
            self._copy_due = time.monotonic() + COPY_INTERVAL_S
            self.copy_group_offsets()

    def copy_group_offsets(self) -> None:
        """So that their loss neither raises nor posts old alerts again."""
        noted = {entry.key: entry for entry in self._shared.replica.store.entries(Progress)}
        plan = Plan()
        for group in self._groups:
            for entry in as_progress(group, self._shared.cluster.committed(group), self._group_topics):
                if (old := noted.get(entry.key)) and old.topic_id == entry.topic_id:
                    entry = msgspec.structs.replace(entry, offsets=old.offsets | entry.offsets)
                if entry != old:
                    plan.put(entry)
        if plan:
            # No model changes, so this calls for no look at the limits.
            self._committer.commit(plan, {})

    def _settle_waiting(self) -> None:
        if waiting := self._planner.waiting_to_settle():
            if self._index_is_current():
                self._commit(self._planner.plan_waiting(waiting))
            ids = [entry.id for entry in waiting]
            self._shared.index.stop_expecting(ids)
            still_waiting = self._shared.replica.store.entries_with_ids(Waiting, ids)
            self._shared.index.expect([entry.id for entry in still_waiting])
