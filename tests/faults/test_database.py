"""A database that is full, locked, shared, deleted or corrupt."""

import resource
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.kills import last_words
from tests.support.workload import CONFIG, Workload


@pytest.mark.skipif(sys.platform != "linux", reason="limits the file size of a running process")
def test_a_full_disk_stops_the_daemon_and_loses_nothing(site):
    workload, daemon = Workload(site), site.instance(config=CONFIG).run()
    size = max(file.stat().st_size for file in daemon.folder.iterdir()) + 50_000
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, size))
    workload.send(messages=2000, feedback=1000)
    words = last_words(daemon)
    assert "gampo.db" in words and "space" in words
    workload.check(daemon.start())


def test_a_database_serves_one_daemon_and_a_lock_on_it_is_waited_out_up_to_the_limit(site):
    workload, daemon = Workload(site), site.instance(config=CONFIG).run()
    assert "in use by another gampo process" in last_words(site.instance(config=CONFIG).start())

    impatient = site.instance("impatient", CONFIG, GAMPO_KAFKA__OUTAGE_LIMIT_S="3").run("--role", "classify")
    with (
        closing(sqlite3.connect(daemon.folder / "gampo.db", timeout=30)) as intruder,
        closing(sqlite3.connect(impatient.folder / "gampo.db", timeout=30)) as other_intruder,
    ):
        intruder.execute("BEGIN IMMEDIATE")
        other_intruder.execute("BEGIN IMMEDIATE")
        workload.send()
        workload.site.feedback({"id": "inline", "label": "ham", "text": "needs no index"})
        workload.labels["inline"] = "ham"
        daemon.wait_for(lambda: "locked" in daemon.get("/readyz")[1], "it to say why it is not ready")
        words = last_words(impatient)
        assert "gampo.db" in words and "write lock" in words
    workload.check(daemon)


def test_a_deleted_or_corrupt_database_stops_the_daemon_and_is_rebuilt_from_kafka(site):
    workload, daemon = Workload(site), site.instance(config=CONFIG).start()
    file = daemon.folder / "gampo.db"
    workload.send()
    workload.settle(daemon)
    file.unlink()
    assert "was deleted" in last_words(daemon)
    workload.send()
    workload.check(daemon.start())

    assert daemon.stop() == 0
    [(page, size)] = daemon.sql(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'lessons'"
    )
    for offset in ((page - 1) * size, 0):
        with file.open("r+b") as data:
            data.seek(offset)
            data.write(b"\xff" * size)
        assert "restore a backup, or move the file away" in last_words(daemon.start())
    file.rename(daemon.folder / "damaged.db")
    workload.check(daemon.start())
