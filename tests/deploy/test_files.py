"""The deployment files agree with the program and with each other."""

import re
import shlex

import pytest

from gampo.daemon.config.loading import load_config
from gampo.daemon.service import supervisor
from tests.deploy.prometheus import DEPLOY, METRICS_PAGE, RULES, needs_prometheus, promtool, read_yaml

DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
IMAGE_ENVIRONMENT = dict(pair.split("=") for pair in shlex.split(re.search("^ENV (.*)", DOCKERFILE, re.M)[1]))
IMAGE_PORT = load_config(None, environment=IMAGE_ENVIRONMENT).metrics.address[1]
LONGEST_STOP_S = supervisor.FINISH_BATCH_S + 2 * supervisor.CLOSE_S
SERVICES = read_yaml("compose/compose.yaml")["services"]
KAFKA = read_yaml("compose/kafka.yaml")["services"]["kafka"]
POD = read_yaml("kubernetes/statefulset.yaml")["spec"]["template"]["spec"]


@needs_prometheus
def test_the_alert_rules_pass_their_unit_tests():
    promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    promtool("test", "rules", DEPLOY / "prometheus/alerts.test.yml")


@pytest.mark.parametrize("fires", [True, False])
def test_every_rule_is_tested_firing_and_quiet(fires):
    tests = read_yaml("prometheus/alerts.test.yml")["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if bool(check["exp_alerts"]) == fires} == RULES.keys()


def test_the_docs_say_what_to_do_for_exactly_these_rules():
    assert re.findall(r"^\| `(Gampo\w+)`", METRICS_PAGE, re.M) == list(RULES)


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for service in (*SERVICES.values(), KAFKA) for port in service.get("ports", ())]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


def test_compose_mounts_files_that_exist():
    sources = [mount.partition(":")[0] for service in SERVICES.values() for mount in service["volumes"]]
    assert {(DEPLOY / "compose" / path).exists() for path in sources if path.startswith(".")} == {True}


def test_compose_connects_gampo_to_kafka_and_prometheus_to_gampo():
    [server] = load_config(DEPLOY / "compose/gampo/config.toml", environment={}).kafka.bootstrap_servers
    assert f"://{server}" in KAFKA["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    [job] = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"gampo:{IMAGE_PORT}"]}]


def test_the_kubernetes_configuration_loads_with_its_examples_too(tmp_path):
    text = read_yaml("kubernetes/config.yaml")["data"]["config.toml"]
    for variant, has_tls in ((text, False), (re.sub(r"(?m)^# (?=\[|\w+ = )", "", text), True)):
        (tmp_path / "config.toml").write_text(variant)
        config = load_config(tmp_path / "config.toml", environment=IMAGE_ENVIRONMENT)
        assert config.kafka.tls.in_use == has_tls


def test_the_pod_fits_the_image():
    [container] = POD["containers"]
    assert [port["containerPort"] for port in container["ports"]] == [IMAGE_PORT]
    assert "USER {runAsUser}:{runAsGroup}\n".format(**POD["securityContext"]) in DOCKERFILE
    writable = {mount["mountPath"] for mount in container["volumeMounts"] if not mount.get("readOnly")}
    assert {IMAGE_ENVIRONMENT["NUMBA_CACHE_DIR"], re.search("WORKDIR (.*)", DOCKERFILE)[1]} <= writable


def test_every_platform_lets_the_daemon_finish_its_batch():
    unit = (DEPLOY / "systemd/gampo.service").read_text()
    assert int(re.search(r"TimeoutStopSec=(\d+)", unit)[1]) > LONGEST_STOP_S
    assert int(SERVICES["gampo"]["stop_grace_period"].removesuffix("s")) > LONGEST_STOP_S
    assert POD["terminationGracePeriodSeconds"] > LONGEST_STOP_S
