"""What weight does a real language model earn? It runs beside a simulated crowd of 80% accuracy.

    python benchmarks/llm.py --base-url http://127.0.0.1:8000/v1 --model NAME

The documents are the synthetic sample's, and there is no trusted agent: gold alone tests both.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

SETTINGS = """
scorer.encoder = "none"
assigner.context = 100

[agents.crowd]
kind = "replay"
file = "crowd.jsonl"
capacity = {capacity}

[agents.llm]
kind = "llm"
base_url = {base_url}
model = {model}
concurrency = 1
capacity = {capacity}
"""


def veriroute(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "veriroute", *map(str, arguments)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--capacity", type=int, default=200, help="tasks for each agent")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, home = Path(folder, "data"), Path(folder, "home")
        veriroute("init", data, "--sample")
        settings = SETTINGS.format(**{key: json.dumps(v) for key, v in vars(options).items()})
        (data / "veriroute.toml").write_text(settings, encoding="utf-8")
        veriroute("run", data, "--until-idle", "--home", home)
        veriroute("status", "--home", home)


if __name__ == "__main__":
    main()
