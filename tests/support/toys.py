"""Small services that show what a runtime does. `python -m tests.support.toys` serves them."""

import os
import sys
import time
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Snapshot
from veriroute.messages.doubts import Doubts
from veriroute.messages.records import Document, Finished
from veriroute.messages.tasks import Claim, Grant, Offer, Task, Verdict
from veriroute.runtime.home import Home
from veriroute.service import Service
from veriroute.service.state import Ranking, Table
from veriroute.settings.file import load_settings
from veriroute.telemetry.logs import configure_logs

TEXTS = Table("ingest", "texts", list[str])
MARKERS = Table("ingest", "markers", int)
ALARMS = Ranking("ingest", "alarms")
COUNTS = Table("ensemble", "counts", int)
OPEN = Ranking("assigner", "open")
HEARD = Table("assigner", "heard", list[str])


class Journal(Service):
    """Appends each text to its document's row, so a loss, a repeat or a swap would show."""

    name = "ingest"
    topics = ("records",)

    def handle(self, messages, turn):
        for message in messages:
            if isinstance(message, Finished):
                turn.state.put(MARKERS, "seen", (turn.state.get(MARKERS, "seen") or 0) + 1)
            else:
                self._note(message, turn)

    def _note(self, document: Document, turn):
        texts = turn.state.get(TEXTS, document.doc_id) or []
        turn.state.put(TEXTS, document.doc_id, [*texts, document.text])
        turn.send(Snapshot(doc_id=document.doc_id, revision=document.text))
        match document.text.split()[:2]:
            case ["poison"]:
                raise KeyError("poison")
            case ["count", number]:
                turn.state.put(MARKERS, "seen", int(number))
            case ["stop"]:
                raise VerirouteError("told to stop")
            case ["alarm", seconds]:
                turn.state.rank(ALARMS, document.doc_id, turn.now + float(seconds))
            case ["sleep", seconds]:
                print("sleeping", flush=True)
                time.sleep(float(seconds))

    def tick(self, turn):
        for doc_id, due in turn.state.ranked(ALARMS):
            if due > turn.now:
                break
            turn.state.rank(ALARMS, doc_id, None)
            turn.send(Snapshot(doc_id=doc_id, revision="rang"))


class Counter(Service):
    name = "ensemble"
    topics = ("snapshots",)

    def handle(self, messages, turn):
        for message in messages:
            turn.state.put(
                COUNTS, message.doc_id, (turn.state.get(COUNTS, message.doc_id) or 0) + 1
            )


class Desk(Service):
    """Offers the agent `ann` a task per document, grants claims, and notes what else it says."""

    name = "assigner"
    topics = ("doubts", "verdicts.ann")

    def handle(self, messages, turn):
        for message in messages:
            if isinstance(message, Doubts):
                turn.state.rank(OPEN, message.doc_id, 0)
                turn.send(Offer(agent="ann", task=task_named(message.doc_id)))
            elif isinstance(message, Claim):
                ids = [member for member, _ in turn.state.ranked(OPEN)][: message.count]
                for member in ids:
                    turn.state.rank(OPEN, member, None)
                turn.send(
                    Grant(agent="ann", request=message.request, tasks=list(map(task_named, ids)))
                )
            else:
                said = message.verdict if isinstance(message, Verdict) else type(message).__name__
                heard = turn.state.get(HEARD, message.task) or []
                turn.state.put(HEARD, message.task, [*heard, str(said)])


class Unassigned(Journal):
    """Faust gives its group no partitions, whatever the brokers say."""

    def __init__(self):
        from faust.assignor import PartitionAssignor

        PartitionAssignor._get_copartitioned_groups = lambda *_: {}


def task_named(name):
    blank = ("title", "category", "attribute", "description", "before", "marked", "after")
    numbers = {"start": None, "end": None, "context_start": 0, "expires_at": 0.0}
    return Task(id=name, doc_id=name, value=name, **dict.fromkeys(blank, ""), **numbers)


if __name__ == "__main__":
    from veriroute.runtime.kafka.serve import serve

    configure_logs()
    folder, *names = sys.argv[1:]
    with Home(Path(folder), load_settings(None)) as home:
        beat = Path(folder, f"beat-{os.environ['TOY']}")
        serve([globals()[name]() for name in names], home, beat.touch)
