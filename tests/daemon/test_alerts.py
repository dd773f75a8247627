"""Watches, from the message topic to alerts and webhooks."""

import json
from datetime import datetime

from tests.support.samples import CLEAR_SPAM, SAMPLE
from tests.support.site import SPAM_CLASSIFIER, eventually

HARBOURS = "[watches.harbours]\nquery = '(harbour OR port) AND NOT \"port wine\"'\n"
STORM = "Harbour closed by storm"


def test_copies_alert_once_across_partitions_restarts_and_instances(site):
    watches = HARBOURS + "[watches.star]\nquery = '\"north star\" OR ore'\n"
    first = site.instance(config=watches).run()
    site.send({"id": "a", "text": STORM}, {"id": "b", "text": STORM}, {"id": "x", "text": "north store"})
    site.settle()
    assert first.stop() == 0
    second = site.instance("b", config="").run()
    site.send({"id": "c", "text": f"UPDATE: {STORM}"}, {"id": "a", "text": STORM})
    second.await_metric("gampo_alerts_suppressed_total", 2, watch="harbours", reason="duplicate")

    [alert] = site.alerts()
    assert (alert["watch"], alert["headline"]) == ("harbours", STORM)
    assert alert["id"] in "ab" and alert["alert_id"] and alert["score"] > 0 and "harbour" in alert["reason"]
    assert site.verdicts() == []


def test_a_watch_added_while_running_learns_from_feedback_by_id(site):
    daemon = site.instance(config=HARBOURS).run()
    daemon.gampo("watch", "add", "ships", "--query", "ship", "--duplicate-window-hours", "1e-9")
    assert "ships" in daemon.gampo("watch", "list").stdout
    unwanted = "We will ship the new software release to customers on Monday"
    missed = "Tanker runs aground off the northern coast after engine failure"
    site.send({"id": "unwanted", "text": unwanted}, {"id": "missed", "text": missed})
    assert [alert["id"] for alert in site.alerts(1)] == ["unwanted"]

    site.feedback(
        {"id": "unwanted", "classifier": "ships", "label": "irrelevant"},
        {"id": "missed", "classifier": "ships", "label": "relevant"},
    )
    daemon.await_metric("gampo_lessons", 2, classifier="ships")
    site.send({"id": "unwanted2", "text": unwanted}, {"id": "missed2", "text": missed})
    site.settle(daemon)
    assert [alert["id"] for alert in site.alerts()] == ["unwanted", "missed2"]
    assert daemon.metric("gampo_alerts_judged_total", watch="ships") == 1
    assert "Tanker" not in str(daemon.sql("SELECT * FROM lessons WHERE classifier != 'ships'"))

    daemon.gampo("watch", "remove", "ships")
    site.send({"id": "later", "text": "A ship sank in the night"})
    site.settle(daemon)
    assert len(site.alerts()) == 2
    assert daemon.sql("SELECT 1 FROM lessons WHERE classifier = 'ships'") == []


def test_editing_the_configuration_changes_watches_without_a_restart(site):
    daemon = site.instance(config=HARBOURS + 'examples = ["Dockers walk out"]\n').run()
    (daemon.folder / "config.toml").write_text("[watches.snow]\nquery = 'snow'\n")
    eventually(lambda: "paused" in daemon.gampo("watch", "list").stdout)
    site.settle(daemon)
    site.send({"id": "h", "text": STORM}, {"id": "s", "text": "Heavy snow expected"})
    site.settle(daemon)
    assert [alert["watch"] for alert in site.alerts()] == ["snow"]
    assert daemon.sql("SELECT text FROM lessons WHERE classifier = 'harbours'") == [("Dockers walk out",)]

    daemon.train(SAMPLE, "--classifier", "taken")
    (daemon.folder / "config.toml").write_text("[watches.taken]\nquery = 'ice'\n")
    eventually(lambda: "taken is the name of a classifier" in daemon.log.read_text())
    site.send({"id": "t", "text": "Snow and ice close roads"})
    assert [alert["watch"] for alert in site.alerts(2)] == ["snow", "snow"]


def test_floods_are_capped_and_spam_is_excluded(site):
    watches = """
[watches.flood]
query = "harbour OR port OR prize"
exclude_spam = "spam"
max_alerts_per_hour = 3
[watches.junk]
classifier = "spam"
label = "spam"
"""
    daemon = site.instance(config=SPAM_CLASSIFIER + watches)
    daemon.train(SAMPLE)
    daemon.run()
    site.send({"id": "spam", "text": CLEAR_SPAM})
    site.settle()
    stories = [
        row for row in SAMPLE if row["text"].startswith(("Dock", "New crane", "Port", "Fishing", "Oil"))
    ]
    site.send(*stories)
    daemon.await_metric("gampo_alerts_suppressed_total", 2, watch="flood", reason="rate_cap")
    alerts = site.alerts()
    assert [alert["watch"] for alert in alerts] == ["junk", "flood", "flood", "flood"]
    assert alerts[0]["id"] == "spam"


def test_a_story_reaches_a_webhook_that_was_down_for_a_while(site, receiver):
    address = f"http://127.0.0.1:{receiver.port}"
    config = f"""{HARBOURS}webhook = "chat"
[watches.storms]
query = "storm"
webhook = "plain"
[watches.snow]
query = "snow"
webhook = "retired"
[webhooks.chat]
url = "{address}/chat"
format = "slack"
[webhooks.plain]
url = "{address}/plain"
[webhooks.retired]
url = "{address}/gone"
"""
    daemon = site.instance(config=config).run()
    site.send({"id": "m1", "text": f"{STORM} <!channel> @here *now* <http://a.example|click>"})
    daemon.await_metric("gampo_webhook_posts_total", 2, webhook="chat", outcome="retried")
    site.send({"id": "m2", "text": "Heavy snow expected"})
    alerts = {alert["watch"]: alert for alert in site.alerts(3)}

    receiver.start()
    daemon.await_metric("gampo_webhook_posts_total", 2, outcome="delivered")
    [letter] = site.dead_letters(1)
    posts = dict(receiver.posts)
    assert len(receiver.posts) == 3
    assert posts["/plain"] == alerts["storms"]
    assert STORM in posts["/chat"]["text"] and not set("<>@*") & set(posts["/chat"]["text"])
    assert json.loads(letter.value) == alerts["snow"]
    assert b"HTTP 410" in letter.header("gampo.reason")


def test_slack_gets_a_linked_story_once_a_digest_survives_a_kill_and_tail_filters(site, receiver):
    config = f"""{HARBOURS}webhook = "chat"
[watches.storms]
query = "storm"
webhook = "chat"
[watches.snow]
query = "snow"
webhook = "chat"
digest_minutes = 0.1
[webhooks.chat]
url = "http://127.0.0.1:{receiver.port}/chat"
format = "slack"
"""
    receiver.start()
    daemon = site.instance(config=config).run()
    story = {
        "title": STORM,
        "text": "3 ships wait.",
        "url": "https://coast.example/a|b?c=1&d=>",
        "source": "Coast Post",
    }
    site.send({"id": "a_b@c_d", **story})
    eventually(lambda: receiver.posts)
    assert receiver.posts[0][1]["text"].splitlines() == [
        f"harbours, storms: <https://coast.example/a%7Cb?c=1&amp;d=%3E|{STORM}>",
        "Coast Post",
        "3 ships wait.",
        'mentions "harbour" (id `a_b@c_d`)',
    ]
    between = datetime.now().isoformat()
    site.send(
        {**story, "id": "fix", "text": "5 ships wait."},
        {"id": "s1", "text": "Snow due"},
        {"id": "s2", "text": "More snow"},
    )
    eventually(lambda: len(receiver.posts) >= 2)
    site.settle(daemon)
    eventually(lambda: not site.lag(site.config.kafka.webhook_group("chat"), [site.topics.alerts]))
    daemon.process.kill()
    daemon.process.wait()
    daemon.run()
    eventually(lambda: len(receiver.posts) >= 3)
    assert "follows `a_b@c_d`" in receiver.posts[1][1]["text"]
    assert receiver.posts[2][1]["text"].startswith("snow: 2 stories (digest)")

    def tailed(*options):
        return sorted(line.split("\t")[1] for line in daemon.gampo("tail", *options).stdout.splitlines())

    assert tailed("--watch", "snow", "--watch", "storms", "--since", between, "--no-follow") == [
        "fix",
        "s1",
        "s2",
    ]
    assert tailed("alerts", "--until", between) == ["a_b@c_d"] * 2
