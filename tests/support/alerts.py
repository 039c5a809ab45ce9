"""The shipped alert rules, evaluated by promtool on the metrics of a real home."""

import json
import subprocess

from tests.support.processes import ROOT, require
from veriroute.queries.collector import StatusCollector


def _series(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(text)}" for key, text in labels.items()) + "}"


def assert_firing(home, alert, *label_sets):
    """One scrape of `home` makes `alert` fire with exactly these labels."""
    require("promtool", "prometheus")
    samples = (sample for family in StatusCollector(home).collect() for sample in family.samples)
    firing = f'ALERTS{{alertname="{alert}",alertstate="firing"}}'
    check = {
        "expr": f"count without (alertname, alertstate, severity) ({firing})",
        "eval_time": "1m",
        "exp_samples": [{"labels": _series("", labels), "value": 1} for labels in label_sets],
    }
    test = {
        "interval": "1m",
        "input_series": [
            {"series": _series(one.name, one.labels), "values": f"{one.value:f}"} for one in samples
        ],
        "promql_expr_test": [check],
    }
    suite = {"rule_files": [str(ROOT / "deploy/prometheus/alerts.yml")], "tests": [test]}
    command = ["promtool", "test", "rules", "/dev/stdin"]
    subprocess.run(command, input=json.dumps(suite), text=True, check=True)
