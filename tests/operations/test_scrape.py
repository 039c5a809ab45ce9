"""A real Prometheus, with the shipped configuration, beside the Kafka stack."""

import json
import math
import time
from contextlib import suppress

import httpx
import yaml

from tests.agents.mock_llm import mock_llm
from tests.support.folds import replayed
from tests.support.processes import ROOT, Process, eventually, free_port, listens, require
from tests.support.stack import SERVICES, Stack
from veriroute.sample.lakes import write_sample

SETTINGS = """
scorer.encoder = "none"
documents.max_error = 0.9  # so loose that a little gold shows it
assigner = {{ window = "1s", audit_share = 0.5 }}
[agents.llm]
kind = "llm"
base_url = "{url}"
model = "simulated"
max_open = 10
"""


def prometheus_for(stack, port):
    """Only the intervals and the discovery differ: these services have ports, not names."""
    shipped = ROOT / "deploy/prometheus"
    config = yaml.safe_load((shipped / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "2s"}
    config["rule_files"] = [str(shipped / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    job["static_configs"] = [
        {
            "targets": [f"127.0.0.1:{stack.process(name).metrics_port}"],
            "labels": {"__meta_dns_name": name},
        }
        for name in job.pop("dns_sd_configs")[0]["names"]
    ]
    folder = stack.folder / "prometheus"
    folder.mkdir(parents=True)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    return Process(
        ["prometheus", *options, f"--web.listen-address=127.0.0.1:{port}"], folder / "log"
    )


def dashboard_queries():
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/veriroute.json").read_text())
    targets = (target for panel in dashboard["panels"] for target in panel.get("targets", ()))
    return [target["expr"].replace("$__rate_interval", "1m") for target in targets]


def test_every_dashboard_query_returns_data(tmp_path, kafka_server, redis_server):
    require("prometheus", "prometheus")
    data, port, started = tmp_path / "data", free_port(), time.time()
    write_sample(data, documents=60, labelled=20)

    def get(path, **parameters):
        url = f"http://127.0.0.1:{port}/api/v1/{path}"
        response = httpx.get(url, params=parameters, timeout=30, trust_env=False)
        return response.raise_for_status().json()["data"]

    def has_data(query):
        series = get("query_range", query=query, start=started, end=time.time(), step=1)["result"]
        return any(math.isfinite(float(value)) for one in series for _, value in one["values"])

    def without_data():
        return [query for query in dashboard_queries() if not has_data(query)]

    with mock_llm() as llm, Stack(tmp_path / "stack", data, kafka_server, redis_server) as stack:
        expert = replayed("expert", trusted=True, capacity=150)
        (data / "veriroute.toml").write_text(SETTINGS.format(url=llm.url) + expert)
        prometheus = prometheus_for(stack, port).start()
        try:
            stack.start()
            prometheus.wait_until(lambda: listens(port), "Prometheus")
            eventually(lambda: stack.status().estimate.recall, "enough audits", 180, every=1)
            with suppress(TimeoutError):
                eventually(lambda: not without_data(), every=2)
            assert without_data() == []
            scraped = get("query", query="max_over_time(up[1m]) == 1")["result"]
            assert sorted(one["metric"]["process"] for one in scraped) == sorted(SERVICES)
            rules = [rule for group in get("rules")["groups"] for rule in group["rules"]]
            assert {rule["health"] for rule in rules} == {"ok"}
        finally:
            prometheus.kill()
