"""What users stored with each release opens whole, and works, also under other terms."""

import json
import lzma
from base64 import b64decode
from contextlib import closing

import pytest
from msgspec.structs import asdict

from gampo.daemon.common.records import Output
from gampo.daemon.config.schema import WatchSettings
from gampo.daemon.demo.local_daemon import GAMPO
from gampo.daemon.kafka.python_client import PythonConsumer
from tests.support.samples import json_lines
from tests.support.site import Instance, eventually
from tests.upgrades.freeze import CONFIG, RELEASED, contents, is_up_to_date, right_verdicts
from tests.upgrades.next_release import NEXT_RELEASE

# Of 60 held-out messages.
TOLERATED_LOSS = 2
STORIES = [
    {"id": "keywords", "text": "Fog keeps the harbour shut"},
    {"id": "example", "text": "Strike over pay halts cranes as dockers walk out again"},
    {"id": "neither", "text": "The choir meets on Thursday"},
]


@pytest.fixture(params=sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def frozen(request):
    return lambda name: lzma.decompress((request.param / f"{name}.xz").read_bytes())


@pytest.fixture(params=[GAMPO, NEXT_RELEASE], ids=["this", "next"])
def program(request, monkeypatch):
    monkeypatch.setattr(Instance, "program", request.param)


pytestmark = pytest.mark.usefixtures("program")


def assert_whole(instance, expected):
    watches = sorted(expected["contents"]["watches"], key=lambda watch: watch["name"])
    # Later settings have their defaults.
    expected["contents"]["watches"] = [json.loads(json.dumps(asdict(WatchSettings()))) | it for it in watches]
    assert contents(instance) == expected["contents"]
    right = right_verdicts(instance)
    assert is_up_to_date(instance) and contents(instance) == expected["contents"]
    assert [name for name, before in expected["right"].items() if right[name] < before - TOLERATED_LOSS] == []
    alerts = map(
        json.loads,
        instance.gampo("watch", "test", "-", "--json", stdin=json_lines(STORIES)).stdout.splitlines(),
    )
    assert {(alert["watch"], alert["id"]) for alert in alerts} == {
        ("harbours", "keywords"),
        ("strikes", "example"),
    }


def test_a_standalone_database_opens_whole_and_learns_on(frozen, tmp_path):
    (tmp_path / "gampo.db").write_bytes(frozen("standalone.db"))
    (tmp_path / "gampo.db").chmod(0o640)
    instance = Instance(tmp_path)
    assert_whole(instance, json.loads(frozen("expected.json"))["standalone"])
    assert (tmp_path / "gampo.db").stat().st_mode & 0o777 == 0o640
    instance.train([STORIES[2] | {"label": "spam"}], "--classifier", "spam")
    assert "\tspam\tspam\t" in instance.gampo("classify", "-", stdin=json_lines(STORIES[2:])).stdout


def test_a_backup_leaves_the_format_as_it_is(frozen, tmp_path):
    (tmp_path / "gampo.db").write_bytes(frozen("standalone.db"))
    (instance := Instance(tmp_path)).gampo("backup", "copy.db")
    user_version = slice(60, 64)
    for name in ("gampo.db", "copy.db"):
        assert (instance.folder / name).read_bytes()[user_version] == frozen("standalone.db")[user_version]


def test_a_standalone_database_joins_a_cluster_whole(frozen, site):
    instance = site.instance(config=CONFIG)
    (instance.folder / "gampo.db").write_bytes(frozen("standalone.db"))
    site.settle(instance.run())
    assert_whole(instance, json.loads(frozen("expected.json"))["standalone"])


def test_a_lessons_topic_opens_whole_and_takes_feedback_on_old_verdicts(frozen, site):
    site.environment["GAMPO_TOPICS__PARTITIONS"] = "1"
    topics, kafka, messages = json.loads(frozen("topics.json")), site.config.kafka, site.topics.messages[0]
    site.cluster.create_topic(messages, 1, None, {})
    site.create_topics()
    for key, topic in topics.items():
        name = messages if key == "messages" else getattr(site.topics, key)
        records = [[data and b64decode(data) for data in record] for record in topic["records"]]
        if key == "verdicts":
            old = topics["messages"]["name"].encode()
            records = [[id, verdict.replace(old, messages.encode())] for id, verdict in records]
        site.producer.write([Output(name, *record) for record in records])
    for group, topic in ((kafka.group, messages), (kafka.learner_group, site.topics.feedback)):
        with closing(PythonConsumer(kafka, group)) as consumer:
            consumer.assign(ends := site.cluster.ends(site.cluster.partitions([topic])))
            consumer.commit(ends)

    instance = site.instance(config=CONFIG).run()
    eventually(lambda: is_up_to_date(instance))
    site.settle(instance)
    assert_whole(instance, json.loads(frozen("expected.json"))["cluster"])
    assert instance.metric("gampo_feedback_total") == 0

    site.feedback({"id": "uncorrected", "classifier": "spam", "label": "ham"})
    site.send({"id": "late", "text": "At last"})
    eventually(lambda: instance.labels().items() >= {("uncorrected", "ham"), ("late", "spam")})
    assert site.records(site.topics.dead_letters) == []
