"""JSON Schemas and an AsyncAPI document, made from the message types.

`python -m veriroute.cli.schemas schemas` writes them.
"""

import inspect
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, get_args

import msgspec

from veriroute.messages import SHARDED_TOPICS, AnyMessage
from veriroute.messages.base import AgentMessage, Message
from veriroute.settings.kafka import KafkaSettings

KINDS: tuple[type[Message], ...] = get_args(AnyMessage)

# Each topic's writers and readers.
_PARTIES = {
    "records": (["reader", "gateway", "producer"], ["ingest"]),
    "snapshots": (["ingest"], ["ensemble"]),
    "candidates": (["ensemble"], ["scorer"]),
    "evidence": (["scorer", "assigner", "gateway"], ["resolver"]),
    "doubts": (["resolver"], ["assigner"]),
    "labels": (["resolver"], ["trainer"]),
    "facts": (["resolver"], ["consumer"]),
    "ready": (["resolver"], ["consumer"]),
    "tasks": (["assigner"], ["agent"]),
    "grants": (["assigner"], ["agent"]),
    "verdicts": (["agent", "gateway"], ["assigner"]),
    "dead-letters": (["service"], ["assigner"]),
}
_HEADERS = {
    "type": "object",
    "description": "Set by services. Of a sender's records in a partition, drop any whose sequence "
    "is not above all before it: it is a repeat. Outside producers set neither.",
    "properties": {
        "sender": {"type": "string", "description": "A service and its shard, such as ingest/0."},
        "sequence": {"type": "string", "pattern": "^[0-9]+$"},
    },
}


def schema_files() -> dict[str, str]:
    documents = {f"{kind.__name__}.json": _json_schema(kind) for kind in KINDS}
    documents["asyncapi.json"] = _asyncapi()
    return {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


def _json_schema(kind: type[Message]) -> dict[str, Any]:
    """Draft 7, which AsyncAPI reads, and which allows nothing beside a `$ref`."""
    _, definitions = msgspec.json.schema_components([kind], ref_template="#/definitions/{name}")
    for definition in definitions.values():
        if "description" in definition:
            definition["description"] = inspect.cleandoc(definition["description"])
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **definitions.pop(kind.__name__),
    }
    return schema | ({"definitions": definitions} if definitions else {})


def _asyncapi() -> dict[str, Any]:
    by_topic: dict[str, list[type[Message]]] = defaultdict(list)
    for kind in KINDS:
        by_topic[kind.TOPIC].append(kind)
    operations = {
        f"{party}-{action}s-{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
        for topic in by_topic
        for action, parties in zip(("send", "receive"), _PARTIES[topic], strict=True)
        for party in parties
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "veriroute",
            "version": "1",
            "description": "The Kafka topics, under the default kafka.prefix.",
        },
        "defaultContentType": "application/json",
        "channels": {topic: _channel(topic, kinds) for topic, kinds in by_topic.items()},
        "operations": operations,
        "components": {"schemas": {"headers": _HEADERS}},
    }


def _channel(topic: str, kinds: list[type[Message]]) -> dict[str, Any]:
    channel: dict[str, Any] = {
        "address": KafkaSettings().prefix + topic,
        "description": "Keyed by doc_id." if topic in SHARDED_TOPICS else "One partition.",
        "messages": {
            kind.__name__: {
                "headers": {"$ref": "#/components/schemas/headers"},
                "payload": {"$ref": f"./{kind.__name__}.json"},
            }
            for kind in kinds
        },
    }
    if issubclass(kinds[0], AgentMessage):
        channel["address"] += ".{agent}"
        channel["parameters"] = {"agent": {"description": "The agent's name in the settings."}}
    return channel


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, text in schema_files().items():
        (folder / name).write_text(text, encoding="utf-8")
