"""Gets this instance's own lessons and configuration onto the log, through whichever learner is active."""

from collections.abc import Callable, Iterable
from pathlib import Path

from gampo.daemon.broker.submitter import Submitter
from gampo.daemon.config.schema import Config
from gampo.daemon.errors import GampoError, UsageError
from gampo.daemon.learning.commands import Declare, Request
from gampo.daemon.learning.declarations import declare_config, note_declared
from gampo.daemon.learning.joining import clear_submissions, submissions
from gampo.daemon.logs import Log
from gampo.daemon.service.learn import Learn
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.worker import Shared, Worker

FILE_CHECK_INTERVAL_S = 1

log = Log(__name__)


class Enrolment(Worker):
    def __init__(
        self,
        shared: Shared,
        lessons: LessonFollower,
        learn: Learn | None,
        config_file: Path | None,
        reload_config: Callable[[], Config],
    ) -> None:
        super().__init__("enrolment", shared)
        self._lessons = lessons
        self._learn = learn
        self._config_file = config_file
        self._reload_config = reload_config
        self._file_version = self._version_of_file()
        self._store = shared.replica.store
        self.is_complete = False

    def not_ready(self) -> str | None:
        waiting = "waiting for a learner to take this instance's lessons and watches"
        return super().not_ready() or (None if self.is_complete else waiting)

    def session(self) -> None:
        self.wait_until(lambda: self._lessons.has_caught_up and (not self._learn or self._learn.has_started))
        if self._store.has_submissions:
            log.info("submitting the lessons of this database to the learner")
            self._submit(submissions(self._store))
            clear_submissions(self._store)
        self._declare()
        if not self.is_complete:
            self._warn_of_surprises()
            self.is_complete = True
        while True:
            self.stopping.wait(FILE_CHECK_INTERVAL_S)
            self.beat()
            if (version := self._version_of_file()) != self._file_version:
                self._file_version = version
                self._reload_watches()

    def _declare(self) -> None:
        if requests := declare_config(self.config, self._store):
            # A classifier without lessons gives the same verdicts whether or not a learner knows of it yet.
            self._submit(requests, wait=not all(isinstance(request, Declare) for request in requests))
        note_declared(self.config, self._store)

    def _submit(self, requests: Iterable[Request], wait: bool = True) -> None:
        submitter = Submitter(self.config, self.shared.cluster)
        submitter.watch_for_refusals()
        submitter.send(requests)
        if wait:
            submitter.wait(self._keep_waiting)
            for reason in submitter.refusals():
                raise GampoError(f"the cluster cannot take this instance's classifiers and watches: {reason}")
            ends = self.shared.cluster.ends([self._lessons.partition], with_open_transactions=True)
            self.wait_until(lambda: self._lessons.reach(ends, FILE_CHECK_INTERVAL_S))

    def _keep_waiting(self, requests_left: int) -> bool:
        self.beat()
        return True

    def _version_of_file(self) -> int | None:
        return (
            self._config_file.stat().st_mtime_ns if self._config_file and self._config_file.exists() else None
        )

    def _reload_watches(self) -> None:
        try:
            self.config = self._reload_config()
        except UsageError as error:
            log.error("the changed configuration is ignored", problem=str(error))
        else:
            log.info("took the watches from the changed configuration; other settings need a restart")
            self._declare()

    def _warn_of_surprises(self) -> None:
        replica = self.shared.replica
        if not replica.served() and not replica.watches:
            log.warning(
                "nothing to run yet: `gampo train FILE`, or add a classifier or a watch to config.toml"
            )
        for name, entry in replica.classifiers.items():
            settings = self.config.classifiers.get(name)
            if name not in replica.served():
                log.warning(
                    "a classifier is not served, because the configuration lists others", classifier=name
                )
            elif settings and settings.model not in (None, (entry.refit or entry.generation).model):
                log.warning("a classifier keeps its old model until you run `gampo refit`", classifier=name)
        for name, watch in replica.watches.items():
            for missing in watch.settings.classifiers() - replica.classifiers.keys():
                log.warning("a watch reads a classifier that does not exist", watch=name, classifier=missing)
