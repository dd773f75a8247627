"""The dashboard, the alert rules and docs/metrics.md, against what a daemon under traffic exports."""

import math
import re
import sys

import pytest

from gampo.daemon.demo.local_broker import HOST, free_port
from tests.deploy.prometheus import METRICS_PAGE, PANEL_QUERIES, RULES, needs_prometheus, promtool, scraping
from tests.support.samples import CLEAR_HAM, CLEAR_SPAM, SAMPLE
from tests.support.site import SPAM_CLASSIFIER, Site, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the process_* metrics exist only on Linux")

CONFIG = f"""{SPAM_CLASSIFIER}
[classifiers.untrained]
labels = ["this", "that"]
[watches.harbours]
query = "harbour"
webhook = "newsroom"
[webhooks.newsroom]
attempts = 1
"""
GRAFANA_VARIABLES = {"$job": "gampo", "$__rate_interval": "5m", "$__range": "1h"}
THRESHOLD = re.compile(r" (==|>|<) [\d.]+")


@pytest.fixture(scope="module")
def site(bootstrap_servers, tmp_path_factory):
    with Site(bootstrap_servers, tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module")
def daemon(site):
    nobody_listens = f"http://{HOST}:{free_port()}/"
    daemon = site.instance(
        config=CONFIG, GAMPO_WEBHOOKS__NEWSROOM__URL=nobody_listens, GAMPO_FEEDS__COAST__URL=nobody_listens
    )
    daemon.train(SAMPLE, "--classifier", "spam")
    daemon.run()
    send_traffic(site, daemon, 1)
    return daemon


def send_traffic(site, daemon, turn):
    """Of three sampled verdicts two are confirmed, and one more is corrected unsampled."""
    texts = {"a": CLEAR_SPAM, "b": CLEAR_HAM, "c": CLEAR_SPAM, "d": CLEAR_HAM, "story": "Harbour closed"}
    if turn > 1:
        texts = {"story": "Cranes stand idle as the harbour strike enters its second week"}
    site.send(*({"id": f"{id}{turn}", "text": text} for id, text in texts.items()), b'{"text":')
    daemon.await_metric("gampo_webhook_posts_total", turn, outcome="failed")
    site.settle(daemon)
    if turn == 1:
        site.feedback(
            {"id": "a1", "label": "spam", "sampled": True},
            {"id": "b1", "label": "ham", "sampled": True},
            {"id": "c1", "label": "ham", "sampled": True},
            {"id": "d1", "label": "spam"},
        )
    site.feedback({"id": f"story{turn}", "classifier": "harbours", "label": "relevant"})
    daemon.await_metric("gampo_alerts_judged_total", turn)


@pytest.fixture(scope="module")
def query(site, daemon, tmp_path_factory):
    with scraping(f"{HOST}:{daemon.port}", tmp_path_factory.mktemp("prometheus")) as query:
        # A rate needs a scrape on each side of the traffic.
        eventually(lambda: query("gampo_ready"))
        send_traffic(site, daemon, 2)
        eventually(lambda: query("sum(gampo_alerts_judged_total) == 2"))
        yield query


def on_dashboard(query, panel):
    expression = PANEL_QUERIES[panel]
    for variable, value in GRAFANA_VARIABLES.items():
        expression = expression.replace(variable, value)
    return query(expression)


@needs_prometheus
@pytest.mark.parametrize("panel", PANEL_QUERIES)
def test_every_dashboard_query_returns_data(query, panel):
    assert any(map(math.isfinite, on_dashboard(query, panel)))


@needs_prometheus
def test_the_dashboard_keeps_sampled_feedback_apart(query):
    assert on_dashboard(query, "Accuracy on sampled feedback A") == [pytest.approx(2 / 3)]
    assert on_dashboard(query, "Accuracy on all feedback A") == [pytest.approx(2 / 4)]


@needs_prometheus
@pytest.mark.parametrize("alert", RULES)
def test_every_rule_returns_data_without_its_threshold(query, alert):
    assert any(map(math.isfinite, query(THRESHOLD.sub("", RULES[alert]))))


@needs_prometheus
def test_the_metrics_follow_prometheus_conventions(daemon):
    status, text = daemon.get("/metrics")
    assert status == 200
    promtool("check", "metrics", stdin=text)


def test_the_docs_list_exactly_the_exported_metrics_with_their_types_and_labels(daemon):
    text = daemon.get("/metrics")[1]
    exported = {}
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)$", text, re.M):
        series = "".join(re.findall(rf"^{name}({{.*}})", text, re.M))
        exported[name] = kind, set(re.findall(r'[{,](\w+)="', series))
    rows = re.findall(r"^\| `((?:gampo|process)_\w+)` \| (\w+) \|(.*?)\|", METRICS_PAGE, re.M)
    assert {name: (kind, set(re.findall(r"\w+", labels))) for name, kind, labels in rows} == exported
