"""Hands requests to the cluster's learner."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gampo.daemon.broker.cluster import Cluster
from gampo.daemon.broker.interface import BrokerTrouble
from gampo.daemon.broker.submitter import CHECK_INTERVAL_S, Submitter
from gampo.daemon.config.schema import Config
from gampo.daemon.errors import GampoError
from gampo.daemon.learning.commands import Request
from gampo.daemon.records import Partition
from gampo.daemon.state.store import Store

LOCAL_CATCH_UP_S = 2


class ClusterDesk:
    def __init__(self, config: Config, store: Store, cluster: Cluster) -> None:
        self.store = store
        self.outcomes: Counter[str] = Counter()
        self.refusals: list[str] = []
        self._config = config
        self._cluster = cluster
        self._submitter = Submitter(config, cluster)
        self._submitter.watch_for_refusals()

    def submit(self, requests: Sequence[Request]) -> None:
        self._submitter.send(requests)

    def finish(self) -> bool:
        if not self._submitter.wait_while_progressing():
            return False
        self.refusals = self._submitter.refusals()
        # So that the next command sees the change, if a daemon is following the log into this file.
        lessons = Partition(self._config.topics.lessons, 0)
        end = self._cluster.ends([lessons], with_open_transactions=True)[lessons]
        deadline = time.monotonic() + LOCAL_CATCH_UP_S
        while (self.store.database.get("log_offset") or 0) < end and time.monotonic() < deadline:
            time.sleep(CHECK_INTERVAL_S)
        return True


@contextmanager
def open_cluster_desk(config: Config, store: Store) -> Iterator[ClusterDesk]:
    try:
        with Cluster(config.kafka) as cluster:
            yield ClusterDesk(config, store, cluster)
    except BrokerTrouble as trouble:
        raise GampoError(
            f"{store.database.path} belongs to a cluster, so changes go through Kafka: {trouble}"
        ) from None
