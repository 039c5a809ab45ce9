import json
import re
import subprocess

import pytest
import yaml
from prometheus_client import CollectorRegistry
from prometheus_client.metrics import MetricWrapperBase

from tests.agents.doubts import doubts_about
from tests.support.bench import Bench, Clock
from tests.support.builders import settings_with
from tests.support.processes import ROOT, require
from tests.support.stack import COMPOSE, SERVICES
from veriroute.messages.tasks import Claim
from veriroute.queries.collector import StatusCollector
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service
from veriroute.telemetry import metrics

PROMETHEUS = ROOT / "deploy/prometheus"
GRAFANA = ROOT / "deploy/grafana"
MANUAL = ROOT / "docs/operations.md"


def catalogue():
    """Each metric's name, type, labels and meaning."""
    for metric in vars(metrics).values():
        if isinstance(metric, MetricWrapperBase):
            (family,) = metric.describe()
            name = family.name + ("_total" if family.type == "counter" else "")
            yield name, family.type, metric._labelnames, family.documentation
    for reading in metrics.READINGS:
        yield reading.name, reading.type, reading.labels, reading.documentation


def test_the_manual_lists_the_catalogue():
    expected = [
        f"| `{name}` | {kind} | {', '.join(labels)} | {meaning} |"
        for name, kind, labels, meaning in catalogue()
    ]
    assert re.findall(r"^\| `veriroute_.*", MANUAL.read_text(), re.MULTILINE) == expected


@pytest.mark.parametrize("file", [PROMETHEUS / "alerts.yml", GRAFANA / "dashboards/veriroute.json"])
def test_queries_name_only_metrics_of_the_catalogue(file):
    named = {
        name.removesuffix("_bucket") for name in re.findall(r"veriroute_\w+", file.read_text())
    }
    assert set() < named <= {name for name, *_ in catalogue()}


def test_every_alert_has_a_runbook_entry_and_a_test_in_which_it_fires():
    groups = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    alerts = {rule["alert"] for group in groups for rule in group["rules"]}
    tests = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == alerts
    assert set(re.findall(r"^\| `([A-Z]\w+)` \|", MANUAL.read_text(), re.MULTILINE)) == alerts


@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(check):
    require("promtool", "prometheus")
    subprocess.run(["promtool", *check.split()], cwd=PROMETHEUS, check=True)


def test_prometheus_and_grafana_fit_the_compose_file():
    (job,) = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    (targets,) = job["dns_sd_configs"]
    assert sorted(targets["names"]) == sorted(SERVICES)
    assert str(targets["port"]) == COMPOSE["assigner"]["environment"]["VERIROUTE_METRICS__PORT"]
    provided = yaml.safe_load((GRAFANA / "provisioning/dashboards/veriroute.yml").read_text())
    folder = provided["providers"][0]["options"]["path"]
    assert f"./deploy/grafana/dashboards:{folder}:ro" in COMPOSE["grafana"]["volumes"]
    sources = yaml.safe_load((GRAFANA / "provisioning/datasources/prometheus.yml").read_text())
    panels = json.loads((GRAFANA / "dashboards/veriroute.json").read_text())["panels"]
    used = {panel["datasource"]["uid"] for panel in panels if panel["type"] != "row"}
    assert used == {source["uid"] for source in sources["datasources"]}


def test_readings_follow_state_within_two_seconds_and_unknowns_are_absent(tmp_path):
    with Home(tmp_path, settings_with(agents={"crowd": {"capacity": 5, "cost": 0.5}})) as home:
        registry, clock = CollectorRegistry(), Clock()
        registry.register(StatusCollector(home, clock))

        def read(name, **labels):
            return registry.get_sample_value(f"veriroute_{name}", labels)

        assigner = Bench(build_service("assigner", home), home.backend)
        assigner.send(doubts_about(home, "crowd", 8))
        assigner.tick(draining=True)
        assert read("backlog_candidates") == 3
        assigner.send(Claim(agent="crowd", request="r", count=2))
        assert read("agent_open_tasks", agent="crowd", state="offered") == 5
        clock.now += 2
        assert read("agent_open_tasks", agent="crowd", state="offered") == 3
        assert read("agent_charged_tasks", agent="crowd", per="total") == 2
        assert read("agent_spend", agent="crowd") == 1.0
        assert read("agent_accuracy_ratio", agent="crowd") is None
        assert read("estimated_precision_ratio", bound="value") is None
        assert read("state_readable") == 1

        home.backend.close()
        clock.now += 2
        assert (read("state_readable"), read("backlog_candidates")) == (0, None)
