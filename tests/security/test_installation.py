"""One installation is put through a day's work over TLS and SASL, at debug level. What did it give away?"""

import json
import os
import stat
from collections import defaultdict
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka import KafkaAdminClient

from gampo.daemon.demo.local_broker import HOST, free_port
from tests.security import acls
from tests.security.front import Front
from tests.support.site import SPAM_CLASSIFIER, Site, eventually

BODY = "confidentialword"
WEBHOOK_SECRET = "hook-s3cret"
PASSWORD = "kafka-s3cret"
CONFIG = f"""{SPAM_CLASSIFIER}
[logging]
level = "debug"
[watches.harbours]
query = "harbour"
webhook = "newsroom"
[webhooks.newsroom]
attempts = 2
"""
# Each logs in under the name of its row in the table of ACLs.
COMMANDS = {
    "send": ["send", "messages.jsonl"],
    "feedback": ["feedback", "m1", "no-such-label", "--text", BODY],
    "feedback --wait": ["feedback", "m1", "spam", "--wait", "--reporter", "account-1"],
    "forget": ["forget", "--reporter", "account-2"],
    "tail verdicts": ["tail", "verdicts", "--no-follow"],
    "tail alerts": ["tail", "alerts", "--no-follow"],
    "dead-letters list": ["dead-letters", "list"],
    "dead-letters replay": ["dead-letters", "replay", "--reason", "bad_json"],
}
ROLES = {"learn": "run --role learn", "classify": "run --role classify"}
USER = "GAMPO_KAFKA__SASL__USERNAME"


@pytest.fixture(scope="module")
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.fixture(scope="module")
def day(broker, authority, tmp_path_factory, open_umask):
    secrets = dict.fromkeys([*ROLES.values(), *COMMANDS], PASSWORD)
    with (
        Front(broker, authority.server(), secrets) as front,
        Site(broker.address, tmp_path_factory.mktemp("site")) as site,
    ):
        site.create_topics()
        nobody_listens = f"{HOST}:{free_port()}"
        environment = {
            "GAMPO_KAFKA__BOOTSTRAP_SERVERS": front.address,
            "GAMPO_KAFKA__CLIENT": "confluent-kafka",
            "GAMPO_KAFKA__TLS__CA_FILE": str(authority.file),
            "GAMPO_KAFKA__SASL__MECHANISM": "PLAIN",
            "GAMPO_KAFKA__SASL__PASSWORD": PASSWORD,
            "GAMPO_WEBHOOKS__NEWSROOM__URL": f"http://me:{WEBHOOK_SECRET}@{nobody_listens}/{WEBHOOK_SECRET}",
        }
        learner, classifier = (
            site.instance(role, CONFIG, **environment, **{USER: user}) for role, user in ROLES.items()
        )
        # Lessons from before it joined make this instance write feedback, as few do.
        classifier.train([{"text": f"{BODY} {label}", "label": label} for label in ("ham", "spam")])
        classifier.start("--role", "classify")
        learner.run("--role", "learn")
        classifier.wait_until_ready()

        site.send(f'{{"text": "{BODY}'.encode(), {"id": [BODY], "text": BODY})
        site.feedback(f'{{"label": {BODY}'.encode())
        (learner.folder / "messages.jsonl").write_text(json.dumps({"id": "m1", "text": f"{BODY} harbour"}))
        shown = {}
        for user, arguments in COMMANDS.items():
            learner.environment[USER] = user
            shown[user] = learner.gampo(*arguments).stderr
            site.settle(learner)
        learner.await_metric("gampo_webhook_posts_total", 1, outcome="failed")
        shown["dead letters' reasons"] = repr([record.headers for record in site.dead_letters(5)])
        for arguments in (["backup", "copy.db"], ["export", "lessons.jsonl"], ["status"]):
            shown[arguments[0]] = repr(learner.gampo(*arguments))
        for daemon in (learner, classifier):
            shown |= {f"{daemon.port}{path}": daemon.get(path)[1] for path in ("/metrics", "/readyz")}
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in learner.folder.iterdir()}
        for daemon in (learner, classifier):
            assert daemon.stop() == 0
            shown[daemon.log] = daemon.log.read_text()
        assert "gave up on a post" in shown[learner.log]
        yield SimpleNamespace(site=site, front=front, shown=shown, modes=modes)


@pytest.mark.parametrize("secret", [BODY, PASSWORD, WEBHOOK_SECRET])
def test_no_secret_or_message_body_is_shown(day, secret):
    assert {place: text for place, text in day.shown.items() if secret in text} == {}


def test_files_are_private_whatever_the_umask(day):
    names = ("gampo.db", "gampo.db-wal", "gampo.db-shm", "gampo.db.lock", "copy.db", "lessons.jsonl")
    assert {name: day.modes[name] for name in names} == dict.fromkeys(names, 0o600)


def test_the_documented_acls_cover_every_request(day, broker):
    group = day.site.config.kafka.group
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        names = {str(topic["topic_id"]): topic["name"] for topic in admin.describe_topics()}

    def as_documented(resource):
        resource = names.get(resource, resource)
        if resource in day.site.topics.names:
            return resource.removeprefix(f"{group}.")
        return resource.replace(group, "GROUP").replace("newsroom", "NAME").replace("bad_json", "CODE")

    needed = defaultdict(set)
    for user, frame in day.front.requests:
        needed[user] |= {(operation, as_documented(name)) for operation, name in acls.required(frame)}
    granted = acls.documented()
    assert needed.keys() == {*ROLES.values(), *COMMANDS}
    assert {user: needed[user] - granted[user] for user in needed} == {user: set() for user in needed}


def test_a_forgotten_reporters_text_leaves_the_disk(site):
    daemon = site.instance().run()
    site.feedback(
        {"id": "kept", "label": "ham", "text": "garden notes", "reporter": "account-1"},
        {"id": "bad", "label": "ham", "text": BODY, "reporter": "account-2"},
    )
    site.settle(daemon)

    def is_on_disk():
        return any(BODY.encode() in path.read_bytes() for path in daemon.folder.glob("gampo.db*"))

    assert is_on_disk()
    daemon.gampo("forget", "--reporter", "account-2")
    eventually(lambda: not is_on_disk(), patience_s=30)
    assert daemon.labels() == {"kept": "ham"}
    assert [record.value for record in site.records(site.topics.lessons) if b"bad" in record.key][-1] is None
