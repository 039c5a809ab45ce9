"""A home of format 1 had no register of its project, or of the agents that it has trusted."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from veriroute.migrations.step import Plain, Upgrade, plain
from veriroute.storage.blobs import Blobs


def register_trusted(blobs: Blobs, saved_settings: Mapping[str, Any] | None) -> None:
    """It runs before the state is opened, since the register is part of a home's settings."""
    # An empty store is a mistaken setting, and must stay empty to be recognised as one.
    if saved_settings and blobs.read("trusted.json") is None and blobs.names(""):
        agents = saved_settings.get("agents", {})
        trusted = sorted(name for name, agent in agents.items() if agent.get("trusted"))
        blobs.write("trusted.json", json.dumps({"format": 1, "agents": trusted}).encode())


def register_project(key: str, last_pass: Plain, upgrade: Upgrade) -> Plain:
    """The project is the folder of the file that was read last."""
    blobs = upgrade.texts.blobs
    cursors = [cursor for _, cursor in upgrade.state.scan(plain("reader", "cursors"))]
    if cursors and blobs.read("project.json") is None:
        last = max(cursors, key=lambda cursor: cursor["delivery"])
        file = Path(last["path"].decode(errors="backslashreplace"))
        name = upgrade.settings.ingest.project or str(file.parents[last["relative"].count("/")])
        blobs.write("project.json", json.dumps({"format": 1, "folder": name}).encode())
    return last_pass
