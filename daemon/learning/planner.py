"""The one place where requests become plans, for the learner in a cluster and for commands without one."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from gampo.daemon.common.clock import Clock
from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.records import Candidate, MessageRef
from gampo.daemon.learning.alerts import AlertGate
from gampo.daemon.learning.command_handler import CommandHandler
from gampo.daemon.learning.commands import Command, Defining
from gampo.daemon.learning.expiry import plan_expiry
from gampo.daemon.learning.feedback import FeedbackBatch, resume
from gampo.daemon.learning.plan import STEP_LESSONS, Plan, ReceivedRequest
from gampo.daemon.learning.refit import Refits
from gampo.daemon.learning.rereading import FetchOriginals, documents_by_hash
from gampo.daemon.learning.summaries import Summaries
from gampo.daemon.state.entries import Alerted, SampledStory, Waiting
from gampo.daemon.state.index import MessageIndex
from gampo.daemon.state.replica import Replica


class Planner:
    """Each plan must be applied to the replica, or dropped along with the planner, before the next."""

    def __init__(
        self, replica: Replica, index: MessageIndex, clock: Clock, fetch: FetchOriginals = lambda _: {}
    ) -> None:
        self._replica = replica
        self._index = index
        self._clock = clock
        self._fetch = fetch
        self._refits = Refits(replica)
        self._trained: set[str] = set()
        self._gate: AlertGate | None = None
        self._summaries = Summaries(replica)
        self._sampled_ms = 0

    def plan(self, requests: Sequence[ReceivedRequest], rehearse: bool = False) -> tuple[Plan, int]:
        """A plan for as many of the first requests as can share one, and how many it finishes."""
        plan, finished = self._plan_requests(requests, rehearse)
        self._trained |= plan.trained
        return plan, finished

    def _plan_requests(self, requests: Sequence[ReceivedRequest], rehearse: bool) -> tuple[Plan, int]:
        if not isinstance(requests[0].request, Command):
            feedback = list(takewhile(lambda received: not isinstance(received.request, Command), requests))
            return self._plan_feedback(feedback, rehearse), len(feedback)

        plan, finished = Plan(), 0
        definitions = list(takewhile(lambda received: isinstance(received.request, Defining), requests))
        with self._replica.store.database.lock:
            handler = CommandHandler(self._replica, plan)
            for received in definitions or requests[:1]:
                assert isinstance(received.request, Command)
                try:
                    finished += handler.carry_out(received.request)
                except InvalidRecord as refusal:
                    plan.refuse(received, refusal)
                    finished += 1
        return plan, finished

    def _plan_feedback(self, requests: Sequence[ReceivedRequest], rehearse: bool = False) -> Plan:
        return FeedbackBatch(self._replica, self._index, requests, self._clock()).plan(self._fetch, rehearse)

    def waiting_to_settle(self) -> list[Waiting]:
        """Feedback whose message has come or, if there is none, whose time is up."""
        store = self._replica.store
        while ids := self._index.take_arrivals(STEP_LESSONS):
            seen = self._index.look_up(ids)
            waiting = store.entries_with_ids(Waiting, ids)
            self._index.stop_expecting(set(ids) - {entry.id for entry in waiting})
            if arrived := [
                entry
                for entry in waiting
                if any(entry.hash in ("", row.hash) for row in seen.get(entry.id, ()))
            ]:
                return arrived
        return store.expired_entries(Waiting, self._clock(), STEP_LESSONS)

    def plan_waiting(self, waiting: Sequence[Waiting]) -> Plan:
        in_order = sorted(waiting, key=lambda entry: entry.record.offset)
        plan = self._plan_feedback([resume(entry) for entry in in_order])
        plan.changes.update({entry.key: None for entry in waiting})
        return plan

    def plan_refit(self) -> Plan:
        return self._refits.plan()

    def plan_expiry(self) -> Plan:
        if not (plan := plan_expiry(self._replica, self._trained)):
            self._trained.clear()
        return plan

    def plan_alerts(self, candidates: Sequence[Candidate]) -> Plan:
        now_ms = self._clock()
        if self._gate is None or self._gate.is_outdated(now_ms):
            self._gate = AlertGate(self._replica, self._summaries, now_ms)
        return self._gate.admit(candidates, now_ms)

    def plan_summaries(self) -> Plan:
        return self._summaries.plan(self._clock())

    def plan_sample(self, offered: Iterable[MessageRef]) -> Plan:
        """Adds stories to the sample of the stream."""
        plan, sample = Plan(), self._replica.watch_set.sample
        with self._replica.lock:
            wanted = sample.chosen({ref.hash: ref.source for ref in offered})
        documents = documents_by_hash(self._fetch, set(wanted.values()))
        for hash, data in sample.changes_for({it: documents[it] for it in wanted if it in documents}).items():
            # Each has a time of its own, so that a restart finds them in the order of the log.
            self._sampled_ms = max(self._sampled_ms + 1, self._clock())
            plan.changes[SampledStory.kind(), hash] = (
                SampledStory(hash, self._sampled_ms, data) if data else None
            )
        return plan

    def plan_old_alerts(self) -> Plan:
        old = self._replica.store.expired_entries(Alerted, self._clock(), STEP_LESSONS)
        return Plan({alerted.key: None for alerted in old})
