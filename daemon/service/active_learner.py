"""What the learner does for as long as it owns the feedback partition."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from itertools import islice

import msgspec

from gampo.daemon.broker.originals import Originals
from gampo.daemon.broker.progress import as_progress
from gampo.daemon.broker.python_client import PythonConsumer
from gampo.daemon.errors import GampoError, Refusal
from gampo.daemon.learning.alerts import AlertGate, sample_stream
from gampo.daemon.learning.commands import AdoptLessons, Request
from gampo.daemon.learning.plan import STEP_LESSONS, Plan, Report
from gampo.daemon.learning.teacher import Teacher, now_ms
from gampo.daemon.records import Candidate, Partition, Record
from gampo.daemon.service.ledger import Ledger
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.reports import read_reports
from gampo.daemon.service.sightings import SightingFollower
from gampo.daemon.service.worker import Shared
from gampo.daemon.state.entries import LogIdentity, Progress, Waiting, new_token
from gampo.model.watches.definition import BACKGROUND

# Between two polls, no kind of work goes on for much longer than this.
TURN_S = 1
TIMER_INTERVAL_S = 0.5
FEWEST_REPORTS = 32
# The other groups' offsets are copied to the log this often.
COPY_INTERVAL_S = 2
# Only a write closes a segment, and forgotten text stays until its segment is closed.
WRITES_PER_SEGMENT = 24

_candidate_decoder = msgspec.json.Decoder(Candidate)


class ActiveLearner:
    """All its state is tentative. After any failure it is dropped, and a new one starts from the log."""

    def __init__(
        self,
        shared: Shared,
        consumer: PythonConsumer,
        lessons: LessonFollower,
        sightings: SightingFollower,
        beat: Callable[[str], None],
    ) -> None:
        self._shared = shared
        self._consumer = consumer
        self._lessons = lessons
        self._sightings = sightings
        self._feedback = Partition(shared.config.topics.feedback, 0)
        self._candidates = Partition(shared.config.topics.candidates, 0)
        self._gate: AlertGate | None = None
        self._may_be_over_limits = True
        self._timers_due = self._copy_due = 0.0
        config = shared.config
        self._groups = [config.kafka.group, *map(config.kafka.webhook_group, config.webhooks)]
        self._group_topics = shared.cluster.topics([*config.topics.messages, config.topics.alerts])
        self._reports_per_turn = FEWEST_REPORTS
        with ExitStack() as stack:
            self._ledger = stack.enter_context(closing(Ledger(shared, consumer, lessons, beat)))
            self._originals = stack.enter_context(closing(Originals(shared.config, shared.cluster)))
            self._teacher = Teacher(shared.replica, shared.index, self._originals.fetch)
            self._take_over()
            self.close = stack.pop_all().close

    def _take_over(self) -> None:
        shared, store = self._shared, self._shared.replica.store
        self._ledger.recover()
        for partition in self._ledger.offsets:
            self._rewind(partition)
        plan = Plan()
        if not store.entries(LogIdentity):
            plan.put(LogIdentity(new_token()))
        # Even an empty plan gives the group its offsets back.
        self._commit(plan)
        shared.index.stop_expecting()
        shared.index.expect([waiting.id for waiting in store.entries(Waiting)])

    def _rewind(self, partition: Partition) -> None:
        self._consumer.seek(partition, self._ledger.offsets[partition])

    def put_back(self, records: list[Record]) -> None:
        for partition in {Partition(record.topic, record.partition) for record in records}:
            self._rewind(partition)

    def carry_out(self, pending: deque[Report], requests: Iterator[Request]) -> bool:
        """Work on this instance's own requests for one turn. True when none are left."""
        deadline = time.monotonic() + TURN_S
        while time.monotonic() < deadline:
            for request in islice(requests, 0 if pending else STEP_LESSONS):
                pending.append(Report(request))
                if isinstance(request, AdoptLessons):
                    break
            if not pending:
                return True
            plan, finished = self._teacher.plan(list(pending), rehearse=True)
            for _, refusal in plan.refusals:
                # There is no record to make a dead letter of, and dropping the request could lose lessons.
                raise GampoError(
                    f"the cluster cannot take this instance's classifiers and watches: {refusal.detail}"
                )
            self._commit(plan)
            for _ in range(finished):
                pending.popleft()
        return False

    def step(self, records: list[Record]) -> None:
        if feedback := [record for record in records if record.topic == self._feedback.topic]:
            self._learn(feedback)
        if candidates := [record for record in records if record.topic == self._candidates.topic]:
            self._publish(candidates)
        self._do_chores()

    def _commit(self, plan: Plan, consumed: dict[Partition, int] | None = None) -> None:
        self._ledger.commit(plan, consumed or {})
        self._may_be_over_limits |= bool(plan.changes)

    def _index_is_current(self) -> bool:
        """Only an index that has every verdict so far can say that an id is unknown, or unambiguous."""
        return self._sightings.reach(self._shared.cluster.ends(self._sightings.partitions), TURN_S)

    def _learn(self, records: list[Record]) -> None:
        if not self._index_is_current():
            self._rewind(self._feedback)
            return
        reports = list(read_reports(records, self._shared.config))
        deadline = time.monotonic() + TURN_S
        while True:
            plan, finished = self._plan_some(reports) if reports else (Plan(), 0)
            del reports[:finished]
            end = reports[0].record.offset if reports and reports[0].record else records[-1].offset + 1
            done = [
                record for record in records if self._ledger.offsets[self._feedback] <= record.offset < end
            ]
            plan.outcomes["skipped"] += sum(record.value is None and not record.fault for record in done)
            self._commit(plan, {self._feedback: end})
            if not reports:
                return
            if time.monotonic() > deadline:
                self._rewind(self._feedback)
                return

    def _plan_some(self, reports: list[Report]) -> tuple[Plan, int]:
        """As many as fit a turn at the last pace: each message that is far from the others costs a fetch."""
        count = self._reports_per_turn
        while count < len(reports) and reports[count].record is reports[count - 1].record:
            count += 1
        started = time.perf_counter()
        plan, finished = self._teacher.plan(reports[:count])
        fitting = finished * TURN_S / (time.perf_counter() - started)
        self._reports_per_turn = max(FEWEST_REPORTS, int(min(fitting, 4 * count, STEP_LESSONS)))
        return plan, finished

    def _publish(self, records: list[Record]) -> None:
        replica, plan = self._shared.replica, Plan()
        candidates = []
        for record in records:
            try:
                candidates.append(_read_candidate(record))
            except Refusal as refusal:
                plan.refusals.append((Report(refusal, record), refusal))
        if self._gate is None or self._gate.watches is not replica.watches:
            self._gate = AlertGate(replica, now_ms())
        self._gate.admit(plan, candidates, now_ms())
        if samples := [candidate for candidate in candidates if candidate.watch == BACKGROUND]:
            sample_stream(replica, plan, samples, self._originals.fetch, now_ms())
        self._commit(plan, {self._candidates: records[-1].offset + 1})

    def _do_chores(self) -> None:
        is_due = time.monotonic() > self._timers_due
        if is_due:
            self._timers_due = time.monotonic() + TIMER_INTERVAL_S
            if plan := self._teacher.plan_old_alerts():
                self._commit(plan)
            self._keep_up_progress()
        if is_due or self._shared.index.has_arrivals:
            self._settle_waiting()
        if plan := self._teacher.plan_refit():
            self._commit(plan)
        # Expiry gets a whole turn, so that a flood of feedback cannot outrun it.
        deadline = time.monotonic() + TURN_S
        while self._may_be_over_limits and time.monotonic() < deadline:
            self._may_be_over_limits = False
            if plan := self._teacher.plan_expiry():
                self._commit(plan)

    def _keep_up_progress(self) -> None:
        """Between two batches, the consumer can only be ahead by markers and aborted records."""
        offsets = self._ledger.offsets
        passed = {at: offset for at, offset in self._consumer.positions().items() if offset > offsets[at]}
        quiet_ms = 1000 * (time.monotonic() - self._ledger.written_at)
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
            self._ledger.commit(plan, {})

    def _settle_waiting(self) -> None:
        if waiting := self._teacher.waiting_to_settle():
            if self._index_is_current():
                self._commit(self._teacher.plan_waiting(waiting))
            ids = [entry.id for entry in waiting]
            self._shared.index.stop_expecting(ids)
            still_waiting = self._shared.replica.store.entries_with_ids(Waiting, ids)
            self._shared.index.expect([entry.id for entry in still_waiting])


def _read_candidate(record: Record) -> Candidate:
    if record.fault:
        raise Refusal(*record.fault)
    try:
        return _candidate_decoder.decode(record.value or b"")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal("bad_candidate", str(error)) from None
