"""Freezes what a release stores: python -m tests.upgrades.freeze CHECKOUT_OF_THE_RELEASE NAME

It writes a folder of that name under `released`. Never make one again with a later release.
"""

import json
import lzma
import sys
import tempfile
from base64 import b64encode
from pathlib import Path

from tests.reading.mails import in_base64, mail
from tests.support.apache_kafka import ApacheKafka
from tests.support.samples import json_lines
from tests.support.site import Site
from tests.upgrades.inputs import HELD_OUT, LABELLED, TRAINING

RELEASED = Path(__file__).with_name("released")
# Its feedback is to be waiting still, whenever the tests run.
CONFIG = "[limits]\nfeedback_wait_s = 3e9\nfeedback_window_hours = 1e6\n"
UNCORRECTED = {"id": "uncorrected", "raw_b64": in_base64(mail(b"Rare stamps at auction", subject=b"Stamps"))}


def contents(instance):
    """All that a user can see of what is stored, through the documented commands and tables."""
    lessons = instance.sql(
        "SELECT name, id, label, reporter, sampled, learnt_ms, text FROM lessons JOIN classifiers"
        " USING (generation) ORDER BY 1, 2"
    )
    return {
        "classifiers": [
            list(row) for row in instance.sql("SELECT name, kind, labels, model FROM classifiers ORDER BY 1")
        ],
        "lessons": [list(row) for row in lessons],
        "watches": [
            {
                key: value
                for key, value in json.loads(line).items()
                if key not in ("alerts", "clicks", "precision")
            }
            for line in instance.gampo("watch", "list", "--json").stdout.splitlines()
        ],
        "waiting_feedback": json.loads(instance.gampo("status", "--json").stdout)["waiting_feedback"],
    }


def is_up_to_date(instance):
    """Nothing is outdated, and no lesson is left of another generation."""
    status = json.loads(instance.gampo("status", "--json").stdout)
    strays = instance.sql(
        "SELECT 1 FROM lessons WHERE generation NOT IN (SELECT generation FROM classifiers)"
    )
    return not strays and not any(
        each["outdated"] for each in (status["classifiers"] | status["watches"]).values()
    )


def right_verdicts(instance):
    """For each classifier, of the held-out messages."""
    verdicts = map(
        json.loads, instance.gampo("classify", "-", "--json", stdin=json_lines(HELD_OUT)).stdout.splitlines()
    )
    labels, right = {row["id"]: row["label"] for row in HELD_OUT}, {}
    for verdict in verdicts:
        right[verdict["classifier"]] = right.get(verdict["classifier"], 0) + (
            verdict["label"] == labels[verdict["id"]]
        )
    return right


def work_standalone(instance):
    instance.train([*TRAINING, *LABELLED], "--classifier", "spam")
    instance.train(TRAINING, "--classifier", "paper")
    instance.gampo("refit", "--classifier", "paper", "--model", "gamma-poisson")
    relabelled = LABELLED[1] | {"label": "spam", "reporter": "account-1", "sampled": False}
    instance.train([relabelled], "--classifier", "spam")
    instance.gampo("forget", LABELLED[2]["id"], "--classifier", "spam")
    query = '(harbour OR port) AND NOT "port wine"'
    instance.gampo(
        "watch", "add", "harbours", "--query", query, "--exclude-spam", "spam", "--max-alerts-per-hour", 7
    )
    instance.gampo("watch", "add", "strikes", "--example", "Dockers walk out over pay as strike halts cranes")
    instance.gampo("watch", "add", "junk", "--classifier", "spam", "--label", "spam", "--threshold", 0.99)


def work_in_a_cluster(site, instance):
    instance.run()
    site.send(
        {"id": "story", "text": "Port pilots return to the harbour after talks"},
        {"id": "reported", "raw_b64": in_base64(mail(b"Lottery office needs your bank details"))},
        {"id": "withdrawn", "text": "See you at the library"},
        UNCORRECTED,
    )
    site.settle(instance)
    for feedback in (
        {"id": "story", "classifier": "harbours", "label": "relevant"},
        {"id": "reported", "classifier": "spam", "label": "ham", "reporter": "account-2"},
        {"id": "reported", "classifier": "spam", "label": "spam", "reporter": "account-2"},
        {"id": "withdrawn", "classifier": "spam", "label": "ham"},
        {"id": "withdrawn", "forget": True},
        {"id": "late", "classifier": "spam", "label": "spam", "reporter": "account-3"},
    ):
        site.feedback(feedback)
        site.settle(instance)
    assert instance.stop() == 0


def dump_topics(site):
    def text(data):
        return None if data is None else b64encode(data).decode()

    names = {"messages": site.topics.messages[0]} | {
        key: getattr(site.topics, key) for key in ("verdicts", "feedback", "lessons")
    }
    return {
        key: {
            "name": name,
            "records": [[text(record.key), text(record.value)] for record in site.records(name)],
        }
        for key, name in names.items()
    }


def main(checkout, name):
    target = RELEASED / name
    target.mkdir(parents=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        ApacheKafka(Path(folder, "kafka")) as kafka,
        Site(kafka.address, Path(folder), GAMPO_TOPICS__PARTITIONS="1") as site,
    ):
        instance = site.instance(config=CONFIG, PYTHONPATH=str(Path(checkout, "deploy", "dev").resolve()))
        work_standalone(instance)
        instance.gampo("backup", "copy.db")
        (target / "standalone.db.xz").write_bytes(lzma.compress((instance.folder / "copy.db").read_bytes()))
        expected = {"standalone": {"contents": contents(instance), "right": right_verdicts(instance)}}
        work_in_a_cluster(site, instance)
        (target / "topics.json.xz").write_bytes(lzma.compress(json.dumps(dump_topics(site)).encode()))
        expected["cluster"] = {"contents": contents(instance), "right": right_verdicts(instance)}
        (target / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
