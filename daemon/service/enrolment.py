"""Gets this instance's own lessons and configuration onto the log, through whichever learner is active."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gampo.daemon.common.errors import GampoError, UsageError
from gampo.daemon.common.logs import Log
from gampo.daemon.common.records import ENROLMENT_HEADER
from gampo.daemon.config.loading import load_config
from gampo.daemon.config.schema import Config
from gampo.daemon.learning.commands import Declare, DefineWatch, Request
from gampo.daemon.learning.declarations import declare_config, note_declared
from gampo.daemon.learning.joining import clear_submissions, submissions
from gampo.daemon.operations.cluster_sink import ClusterSink
from gampo.daemon.operations.progress import noted_offsets
from gampo.daemon.operations.silence import doubts_about
from gampo.daemon.service.learner.worker import LearnWorker
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.worker import Shared, Worker
from gampo.daemon.state.entries import ENROLMENTS, ClassifierEntry, Progress
from gampo.model.document import Document

FILE_CHECK_INTERVAL_S = 1

log = Log(__name__)


class Refused(GampoError):
    """It stops an instance from starting, but not one that is running."""


class Enrolment(Worker):
    def __init__(
        self, shared: Shared, lessons: LessonFollower, learn: LearnWorker | None, config_file: Path | None
    ) -> None:
        super().__init__("enrolment", shared)
        self._lessons = lessons
        self._learn = learn
        self._config_file = config_file
        self._file_version = self._version_of_file()
        self._store = shared.replica.store

    def not_ready(self) -> str | None:
        waiting = "waiting for a learner to take this instance's lessons and watches"
        return super().not_ready() or (None if self.shared.has_enrolled else waiting)

    def session(self) -> None:
        self.wait_until(lambda: self._lessons.has_caught_up and (not self._learn or self._learn.has_started))
        if self._store.has_submissions:
            log.info("submitting the lessons of this database to the learner")
            self._submit(submissions(self._store))
            clear_submissions(self._store)
        self._declare(self.config)
        if not self.shared.has_enrolled:
            self._warn_of_surprises()
            self.shared.has_enrolled = True
        while True:
            self.stopping.wait(FILE_CHECK_INTERVAL_S)
            self.beat()
            if (version := self._version_of_file()) != self._file_version:
                self._file_version = version
                self._reload_watches()

    def _declare(self, config: Config) -> None:
        if requests := declare_config(config, self._store):
            # A classifier without lessons gives the same verdicts whether or not a learner knows of it yet.
            is_needed = not all(isinstance(request, Declare) for request in requests)
            self._submit(requests, wait=is_needed or self._learn is not None)
        note_declared(config, self._store)
        for entry in [request.entry for request in requests if isinstance(request, DefineWatch)]:
            for doubt in doubts_about(
                self._store, entry.settings, list(map(Document, entry.settings.examples))
            ):
                log.warning("a watch may stay silent", watch=entry.name, problem=doubt)

    def _submit(self, requests: Iterable[Request], wait: bool = True) -> None:
        sink = ClusterSink(
            self.config, self.shared.cluster, mark=None if self.shared.has_enrolled else ENROLMENT_HEADER
        )
        sink.submit(self._beating(requests))
        if wait:
            feedback = self.shared.cluster.topics([self.config.topics.feedback])
            self.wait_until(
                lambda: not sink.left(noted_offsets(self._store.entries(Progress), ENROLMENTS, feedback))
            )
            for reason in sink.refusals():
                raise Refused(f"the cluster cannot take this instance's classifiers and watches: {reason}")
            ends = self.shared.cluster.ends([self._lessons.partition], with_open_transactions=True)
            self.wait_until(lambda: self._lessons.reach(ends, FILE_CHECK_INTERVAL_S))

    def _beating(self, requests: Iterable[Request]) -> Iterator[Request]:
        for request in requests:
            self.beat()
            yield request

    def _version_of_file(self) -> int | None:
        file = self._config_file
        return file.stat().st_mtime_ns if file and file.exists() else None

    def _reload_watches(self) -> None:
        try:
            config = load_config(self._config_file)
            for name in config.watches.keys() & self._store.named(ClassifierEntry):
                raise Refused(f"{name} is the name of a classifier; give the watch another")
            self._declare(config)
        except (UsageError, Refused) as error:
            log.error("the changed configuration is ignored", problem=str(error))
        else:
            self.config = config
            log.info("took the watches from the changed configuration; other settings need a restart")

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
            if (spam := watch.settings.exclude_spam) in replica.classifiers and not replica.spam_labels(spam):
                log.warning("a watch excludes nothing: its classifier has no label for spam", watch=name)
            for missing in watch.settings.classifiers() - replica.classifiers.keys():
                log.warning("a watch reads a classifier that does not exist", watch=name, classifier=missing)
