"""Where commands hand in changes: straight to the database, or to the learner once it is in a cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from gampo.daemon.config.schema import Config
from gampo.daemon.learning.commands import Request
from gampo.daemon.state.database import Database
from gampo.daemon.state.store import Store


class Desk(Protocol):
    store: Store
    outcomes: Counter[str]
    refusals: list[str]

    def submit(self, requests: Sequence[Request]) -> None: ...

    def finish(self) -> bool:
        """False if the requests are safe in Kafka, but no learner has got to them yet."""


@contextmanager
def open_desk(config: Config, *, create: bool = False) -> Iterator[Desk]:
    # Each desk loads a large library that the other has no use for.
    with Database(config.store.path, create=create) as database:
        store = Store(database)
        if not store.in_cluster:
            database.claim()
        # Asked again, because a daemon may have come and gone before the claim.
        if store.in_cluster:
            from gampo.daemon.broker.cluster_desk import open_cluster_desk

            database.release()
            with open_cluster_desk(config, store) as desk:
                yield desk
        else:
            from gampo.daemon.learning.local_desk import LocalDesk

            yield LocalDesk(config, store)
