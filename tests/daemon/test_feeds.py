"""Feeds, from a server on loopback to alerts."""

import json
import subprocess
import time

from tests.support.feeds import item, rss
from tests.support.site import eventually

WATCH = '[watches.harbours]\nquery = "harbour* lang:en"\nduplicate_window_hours = 1e-9\n'
STORM = item(1, "Harbour closed by storm", "Ships wait outside the harbour wall.")
STRIKE = item(2, "Strike spreads to two more harbours")


def feed(name, publisher, interval_s=1):
    url = f"{publisher.address}/{name}?key=SECRET"
    return f'[feeds.{name}]\nurl = "{url}"\ninterval_s = {interval_s}\ntimeout_s = 3\n'


def polls(publisher, name):
    return [status for path, status in publisher.requests if path.startswith(f"/{name}?")]


def test_instances_share_feeds_and_neither_a_restart_nor_a_broken_feed_disturbs_them(site, publisher):
    publisher.pages |= {
        "/good": rss(STORM),
        "/page": b"<html>Gone</html>",
        "/slow": lambda request: time.sleep(5),
    }
    config = WATCH + "".join(feed(name, publisher) for name in ("slow", "page", "good"))
    first, second = site.instance(config=config).run(), site.instance("b", config).run()
    [alert] = site.alerts(1)
    assert {key: alert[key] for key in ("id", "url", "outlet", "published", "snippet")} == {
        "id": "g1",
        "url": "https://coast.example/1",
        "outlet": "Coast Post",
        "published": "2030-05-17T14:00:00Z",
        "snippet": "Ships wait outside the harbour wall.",
    }
    before, started = len(polls(publisher, "good")), time.monotonic()
    eventually(lambda: len(polls(publisher, "good")) >= before + 4)
    assert time.monotonic() - started > 3 and set(polls(publisher, "good")[1:]) == {304}
    for daemon in (first, second):
        daemon.await_metric("gampo_feed_failures", 1, feed="page")
        daemon.await_metric("gampo_feed_failures", 1, feed="slow")
        assert daemon.metric("gampo_feed_failures", feed="good") == 0
        assert daemon.stop() == 0 and "SECRET" not in daemon.log.read_text()

    publisher.pages["/good"] = rss(STRIKE, STORM)
    site.instance("c", config).run()
    assert sorted(alert["id"] for alert in site.alerts(2)) == ["g1", "g2"]
    assert len(site.records(site.topics.messages[0])) == 2
    assert not [
        record for record in site.records(site.topics.feeds) if b"SECRET" in record.key + record.value
    ]


def test_the_command_polls_without_a_database(site, publisher):
    publisher.pages["/good"] = rss(STORM)
    instance = site.instance(config=feed("good", publisher, 3600) + feed("gone", publisher, 3600))
    for outcome in ("fetched\t1 new item", "unchanged\t0 new items"):
        lines = instance.gampo("feeds", "--once", status=1).stdout.splitlines()
        assert sorted(lines) == ["gone\tfailed\tHTTP 404", f"good\t{outcome}"]

    publisher.pages["/good"] = rss(STRIKE, STORM)
    (instance.folder / "config.toml").write_text(feed("good", publisher))
    with subprocess.Popen(
        [*instance.program, "feeds"], cwd=instance.folder, env=instance.environment
    ) as process:
        try:
            records = site.await_records(site.topics.messages[0], 2)
        finally:
            process.terminate()
    assert process.returncode == 0 and not (instance.folder / "gampo.db").exists()
    assert [json.loads(record.value)["id"] for record in records] == ["g1", "g2"]


def test_each_item_of_a_feed_or_an_envelope_on_the_topic_alerts_and_takes_feedback(site):
    daemon = site.instance(config=WATCH).run()
    articles = [{"id": "a1", "title": "Harbour dredged", "language": "en"}, {"id": "a2"}]
    site.send(rss(STORM, STRIKE), {"articles": articles})
    assert sorted(alert["id"] for alert in site.alerts(3)) == ["a1", "g1", "g2"]
    assert b"1 of 2 items" in site.dead_letters(1)[0].header("gampo.reason")
    site.feedback(
        *({"id": id, "label": "relevant" if id != "g2" else "irrelevant"} for id in ("g1", "g2", "a1"))
    )
    daemon.await_metric("gampo_lessons", 3, classifier="harbours")
    subjects = dict(daemon.sql("SELECT id, json_extract(fields, '$.subject') FROM lessons"))
    assert subjects == {
        "g1": "Harbour closed by storm",
        "g2": "Strike spreads to two more harbours",
        "a1": "Harbour dredged",
    }
    [watch] = map(json.loads, daemon.gampo("watch", "list", "--json").stdout.splitlines())
    assert (watch["alerts"], watch["clicks"], watch["precision"]) == (3, 3, 2 / 3)

    site.send(rss(STORM.replace("Harbour closed", "CORRECTED-Harbour closed")))
    assert site.alerts(4)[-1]["id"] == "g1"
    site.feedback({"id": "g1", "label": "irrelevant"})
    daemon.await_metric("gampo_lessons", 4, classifier="harbours")
    assert daemon.sql("SELECT label FROM lessons WHERE fields LIKE '%CORRECTED%'") == [("irrelevant",)]
