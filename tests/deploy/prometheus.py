"""The real Prometheus, and the queries that gampo ships for it."""

import http.client
import json
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from gampo.daemon.demo.local_broker import HOST, free_port, stop_process

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
METRICS_PAGE = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text(encoding="utf-8"))


RULES = {
    rule["alert"]: rule["expr"]
    for group in read_yaml("prometheus/alerts.yml")["groups"]
    for rule in group["rules"]
}
DASHBOARD = json.loads((DEPLOY / "grafana/gampo.json").read_text(encoding="utf-8"))
PANEL_QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", ())
}

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")),
    reason="prometheus and promtool are not on PATH (Debian: apt-get install prometheus)",
)


def promtool(*arguments, stdin=None):
    result = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr


@contextmanager
def scraping(target, folder):
    """Runs the shipped configuration, faster and on another target. Yields a function for queries."""
    config, port = read_yaml("prometheus/prometheus.yml"), free_port()
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query(expression):
        with closing(http.client.HTTPConnection(HOST, port, timeout=30)) as connection:
            try:
                connection.request("GET", f"/api/v1/query?{urlencode({'query': expression})}")
            except ConnectionRefusedError:
                assert process.poll() is None, (folder / "prometheus.log").read_text()
                return []
            response = connection.getresponse()
            if response.status == http.HTTPStatus.SERVICE_UNAVAILABLE:
                return []
            answer = json.load(response)
        assert answer["status"] == "success", answer
        return [float(series["value"][1]) for series in answer["data"]["result"]]

    with (folder / "prometheus.log").open("wb") as log:
        command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=series"]
        process = subprocess.Popen([*command, f"--web.listen-address={HOST}:{port}"], cwd=folder, stderr=log)
    try:
        yield query
    finally:
        stop_process(process)
