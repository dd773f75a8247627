"""The one place where requests become plans, for the learner in a cluster and for commands without one."""

import time
from collections.abc import Sequence
from itertools import takewhile

from gampo.daemon.errors import Refusal
from gampo.daemon.learning.administration import Administration
from gampo.daemon.learning.commands import Command, Definition
from gampo.daemon.learning.expiry import plan_expiry
from gampo.daemon.learning.feedback import FeedbackBatch, FetchOriginals, resume
from gampo.daemon.learning.plan import STEP_LESSONS, Plan, Report
from gampo.daemon.learning.refit import Refit
from gampo.daemon.state.entries import Alerted, Waiting
from gampo.daemon.state.index import Index
from gampo.daemon.state.replica import Replica


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Teacher:
    """Each plan must be applied to the replica, or dropped along with the teacher, before the next."""

    def __init__(self, replica: Replica, index: Index, fetch_originals: FetchOriginals | None = None) -> None:
        self._replica = replica
        self._index = index
        self._fetch_originals = fetch_originals
        self._refit: Refit | None = None

    def plan(self, reports: Sequence[Report], rehearse: bool = False) -> tuple[Plan, int]:
        """A plan for as many of the first reports as can share one, and how many it finishes."""
        if not isinstance(reports[0].request, Command):
            feedback = list(takewhile(lambda report: not isinstance(report.request, Command), reports))
            return self._plan_feedback(feedback, rehearse), len(feedback)

        plan, finished = Plan(), 0
        definitions = list(takewhile(lambda report: isinstance(report.request, Definition), reports))
        with self._replica.store.database.lock:
            administration = Administration(self._replica, plan)
            for report in definitions or reports[:1]:
                assert isinstance(report.request, Command)
                try:
                    finished += administration.carry_out(report.request)
                except Refusal as refusal:
                    plan.refuse(report, refusal)
                    finished += 1
        return plan, finished

    def _plan_feedback(self, reports: Sequence[Report], rehearse: bool = False) -> Plan:
        batch = FeedbackBatch(self._replica, self._index, reports, now_ms())
        if self._fetch_originals:
            batch.fetch_originals(self._fetch_originals)
        return batch.plan(rehearse)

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
        return store.expired_entries(Waiting, now_ms(), STEP_LESSONS)

    def plan_waiting(self, waiting: Sequence[Waiting]) -> Plan:
        in_order = sorted(waiting, key=lambda entry: entry.record.offset)
        plan = self._plan_feedback([resume(entry) for entry in in_order])
        plan.changes.update({entry.key: None for entry in waiting})
        return plan

    @property
    def is_refitting(self) -> bool:
        return any(entry.refit for entry in self._replica.classifiers.values())

    def plan_refit(self) -> Plan:
        for entry in self._replica.classifiers.values():
            if entry.refit:
                if self._refit is None or self._refit.entry != entry:
                    self._refit = Refit(self._replica, entry, entry.refit)
                return self._refit.step()
        self._refit = None
        return Plan()

    def plan_expiry(self) -> Plan:
        return plan_expiry(self._replica)

    def plan_old_alerts(self) -> Plan:
        old = self._replica.store.expired_entries(Alerted, now_ms(), STEP_LESSONS)
        return Plan({alerted.key: None for alerted in old})
