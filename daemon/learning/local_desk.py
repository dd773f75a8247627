"""Applies requests to a database that belongs to no cluster."""

from collections import Counter
from collections.abc import Sequence

from gampo.daemon.config.schema import Config
from gampo.daemon.learning.commands import Request
from gampo.daemon.learning.plan import Plan, Report
from gampo.daemon.learning.teacher import Teacher
from gampo.daemon.state.eraser import Eraser
from gampo.daemon.state.index import Index
from gampo.daemon.state.replica import Replica
from gampo.daemon.state.store import Store


class LocalDesk:
    def __init__(self, config: Config, store: Store) -> None:
        self.store = store
        self.outcomes: Counter[str] = Counter()
        self.refusals: list[str] = []
        self.replica = Replica(store, config)
        self.replica.load()
        self._teacher = Teacher(self.replica, Index(store.database, config.limits))

    def submit(self, requests: Sequence[Request]) -> None:
        reports = [Report(request) for request in requests]
        while reports:
            plan, finished = self._teacher.plan(reports, rehearse=True)
            self._apply(plan)
            del reports[:finished]
        while self._teacher.is_refitting:
            self._apply(self._teacher.plan_refit())
        while plan := self._teacher.plan_expiry():
            self._apply(plan)

    def _apply(self, plan: Plan) -> None:
        if plan.changes:
            self.replica.apply(plan.changes)
        self.outcomes.update(plan.outcomes, expired=plan.expired.total())
        self.refusals += [refusal.detail for _, refusal in plan.refusals]

    def finish(self) -> bool:
        Eraser(self.store).erase()
        return True
