"""Starts the workers of an instance, watches over them, and stops them in order."""

import ctypes
import gc
import platform
import sys
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from gampo.daemon.common.clock import system_clock
from gampo.daemon.common.errors import GampoError
from gampo.daemon.common.logs import Log
from gampo.daemon.config.schema import Config
from gampo.daemon.service.classify import ClassifyWorker
from gampo.daemon.service.delivery.webhooks import WebhookWorker
from gampo.daemon.service.endpoints import serving
from gampo.daemon.service.enrolment import Enrolment
from gampo.daemon.service.learner.indexer import Indexer
from gampo.daemon.service.learner.worker import LearnWorker
from gampo.daemon.service.lessons import LessonFollower
from gampo.daemon.service.metrics import Metrics
from gampo.daemon.service.monitor import Monitor
from gampo.daemon.service.warm_up import warm_up
from gampo.daemon.service.worker import Shared, Worker
from gampo.daemon.state.database import Database
from gampo.daemon.state.entries import WatchEntry
from gampo.daemon.state.index import MessageIndex
from gampo.daemon.state.replica import Replica
from gampo.daemon.state.store import Store

CHECK_INTERVAL_S = 0.1
# Within the 30 s that Kubernetes allows by default.
FINISH_BATCH_S = 20
CLOSE_S = 3
# Longer than any one step of a healthy worker, a write that times out included.
STALLED_S = 180
SWITCH_INTERVAL_S = 0.001
M_ARENA_MAX = -8  # from glibc's malloc.h

log = Log(__name__)


def run_daemon(
    config: Config, roles: Collection[str], should_stop: Callable[[], bool], config_file: Path | None
) -> None:
    with Database(config.store.path, create=True) as database:
        database.claim()
        # Kafka has whatever a power cut could take from the end of the WAL.
        database.execute("PRAGMA synchronous = NORMAL")
        replica, index = Replica(Store(database), config), MessageIndex(database, config.limits)
        shared = Shared(
            config, replica, index, Metrics(replica, index), database.claimant_name(), system_clock
        )
        supervisor = Supervisor(shared, roles, config_file)
        checks = {"/healthz": supervisor.not_healthy, "/readyz": supervisor.not_ready}
        with serving(config.metrics, shared.metrics.registry, checks):
            try:
                supervisor.run(should_stop)
            finally:
                supervisor.stop()
        supervisor.raise_failure()
    log.info("stopped")


class Supervisor:
    def __init__(self, shared: Shared, roles: Collection[str], config_file: Path | None) -> None:
        self._shared = shared
        self._monitor = Monitor(shared)
        lessons = LessonFollower(shared)
        self._supporting: list[Worker] = [self._monitor, lessons]
        # These hold uncommitted work, so they stop first.
        self._committing: list[Worker] = []
        learn = None
        if "learn" in roles:
            indexer = Indexer(shared)
            learn = LearnWorker(shared, lessons, indexer)
            self._supporting.append(indexer)
            self._committing += [WebhookWorker(shared, name) for name in shared.config.webhooks]
        # It stops after those, to note how far they got.
        self._learning: list[Worker] = [learn] if learn else []
        self._committing.append(Enrolment(shared, lessons, learn, config_file))
        if "classify" in roles:
            self._committing.append(ClassifyWorker(shared))
        if shared.config.feeds:
            # Its HTTP client takes a while to import.
            from gampo.daemon.service.feeds import FeedWorker

            self._committing.append(FeedWorker(shared))
        self._workers = self._supporting + self._learning + self._committing

    def not_ready(self) -> str | None:
        return next(filter(None, (worker.not_ready() for worker in self._workers)), None)

    def not_healthy(self) -> str | None:
        for worker in self._workers:
            if worker.failure or (
                worker.thread.is_alive() and time.monotonic() > worker.last_beat + STALLED_S
            ):
                return f"{worker.name} has {'failed' if worker.failure else 'stalled'}"
        return None

    def run(self, should_stop: Callable[[], bool]) -> None:
        self._monitor.thread.start()
        warm_up(
            with_watches=bool(self._shared.config.watches or self._shared.replica.store.named(WatchEntry))
        )
        _tune_interpreter()
        unstarted, last_problem = self._workers[1:], None
        while not should_stop():
            while unstarted and self._monitor.has_connected:
                unstarted.pop().thread.start()
            self._check()
            problem = self.not_ready()
            self._shared.metrics.ready.set(problem is None)
            if problem != last_problem:
                log.info("not ready", reason=problem) if problem else log.info("ready")
                last_problem = problem
            time.sleep(CHECK_INTERVAL_S)

    def raise_failure(self) -> None:
        for worker in self._workers:
            if worker.failure:
                raise worker.failure

    def _check(self) -> None:
        self._shared.replica.store.database.check_still_there()
        self.raise_failure()
        limit_s, now = self._shared.config.kafka.outage_limit_s, time.monotonic()
        for worker in self._workers:
            if worker.trouble and worker.troubled_since and now > worker.troubled_since + limit_s:
                raise GampoError(f"gave up after {limit_s:g} s (kafka.outage_limit_s): {worker.trouble}")
            if worker.thread.is_alive() and now > worker.last_beat + max(limit_s, STALLED_S):
                raise GampoError(
                    f"gave up: {worker.name} has made no progress for {now - worker.last_beat:.0f} s"
                )

    def stop(self) -> None:
        has_failed = sys.exception() is not None
        patience_s = CLOSE_S if has_failed or self._monitor.not_ready() else FINISH_BATCH_S
        deadline = time.monotonic() + patience_s
        unfinished = _stop_all(self._committing, patience_s)
        for worker in unfinished + _stop_all(self._learning, max(CLOSE_S, deadline - time.monotonic())):
            log.warning("left a batch unfinished; it will be delivered again", worker=worker.name)
        _stop_all(self._supporting, CLOSE_S)


def _stop_all(workers: Sequence[Worker], patience_s: float) -> list[Worker]:
    """Returns those that did not stop in time."""
    deadline = time.monotonic() + patience_s
    for worker in workers:
        worker.stopping.set()
    for worker in workers:
        if worker.thread.is_alive():
            worker.thread.join(max(0, deadline - time.monotonic()))
    return [worker for worker in workers if worker.thread.is_alive()]


def _tune_interpreter() -> None:
    # What has been imported stays for good, and need not be looked through again.
    gc.freeze()
    # A correction passes through several threads, and each would wait this long behind a busy one.
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    if platform.libc_ver()[0] == "glibc":
        # With a heap for each thread, each would stay as large as its largest batch.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
