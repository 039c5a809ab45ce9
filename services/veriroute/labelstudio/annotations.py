"""Label Studio's JSON export, read as verdicts."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from veriroute.errors import VerirouteError
from veriroute.exchange.wording import Entry, read_entry
from veriroute.inputs.fields import BadRowError
from veriroute.messages.base import Name
from veriroute.messages.limits import MAX_NAME_CHARACTERS, MAX_WHOLE_FILE_CHARACTERS
from veriroute.messages.tasks import MAX_OPTIONS, Verdict

_EXPORT_AS_JSON = "in Label Studio, choose Export and then JSON (not JSON-MIN or CSV)"
_SECONDS_TO_CREATE = 1.0
_MOMENT = 1e-3


class _Data(Struct):
    veriroute_task: Name
    veriroute_format: Literal[1]
    veriroute_options: Annotated[int, Meta(ge=0, le=MAX_OPTIONS)] | None = None


class _Region(Struct):
    from_name: str = ""
    value: dict[str, Any] = {}


class _User(Struct):
    id: int
    email: str = ""


class _Annotation(Struct):
    created_at: datetime
    updated_at: datetime | None = None
    result: list[_Region] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    completed_by: int | _User | None = None


class _Named(Struct):
    data: _Data


class _Item(_Named):
    """Its `updated_at` moves when an annotation is deleted, which leaves no other trace."""

    annotations: list[_Annotation] = []
    created_at: datetime | None = None
    updated_at: datetime | None = None


class _Vote(NamedTuple):
    at: float
    person: str
    entry: Entry
    ground_truth: bool


@dataclass
class ReadAnnotations:
    """`refusals` name each item that could not be read, and why.

    `emptied` has the tasks that may have lost their annotations, and when. `named` has every task.
    """

    saved_at: float
    verdicts: list[Verdict] = field(default_factory=list)
    emptied: dict[str, float] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    unanswered: int = 0
    refusals: list[str] = field(default_factory=list)

    def absent(self, standing: Iterable[Verdict]) -> list[Verdict]:
        """The earlier verdicts whose tasks are not in the file: deleted, or only not exported."""
        return [v for v in standing if v.task not in self.named and v.given_at < self.saved_at]

    def withdrawals(self, standing: list[Verdict], *, complete: bool) -> list[Verdict]:
        """Abstentions, to replace the verdicts whose annotations have since been deleted."""
        gone = [v for v in standing if self.emptied.get(v.task, 0.0) > v.given_at]
        gone += self.absent(standing) if complete else []
        # Just after the verdict, so that its old file cannot restore it and any new annotation can.
        return [Entry().as_verdict(v.agent, v.task, v.given_at + _MOMENT) for v in gone]


def read_export(file: Path, agent: str) -> ReadAnnotations:
    """A task that was imported twice has one verdict all the same."""
    export = ReadAnnotations(file.stat().st_mtime)
    votes: dict[str, list[_Vote]] = defaultdict(list)
    changes: dict[str, list[float]] = defaultdict(list)
    unreadable = set()
    for number, raw in enumerate(_items(file), 1):
        task = ""
        try:
            task = msgspec.convert(raw, _Named, strict=False).data.veriroute_task
            item = msgspec.convert(raw, _Item, strict=False)
            votes[task] += [_vote(one, item.data.veriroute_options) for one in item.annotations]
            changes[task] += _change(item)
        except (msgspec.ValidationError, BadRowError, UnicodeError) as error:
            export.refusals.append(f"item {number}: {error}")
            unreadable.add(task)
    export.named = {*votes, *unreadable}
    for task, own in votes.items():
        if own:
            known = [at for at in changes[task] if at < math.inf]
            export.verdicts.append(_verdict(agent, task, own, max(known, default=0.0)))
        elif task not in unreadable:
            export.unanswered += 1
            export.emptied[task] = max(changes[task], default=0.0)
    return export


def _items(file: Path) -> list[object]:
    if file.stat().st_size > MAX_WHOLE_FILE_CHARACTERS:
        raise VerirouteError(
            f"{file} is over the limit of {MAX_WHOLE_FILE_CHARACTERS:,} bytes; export it in parts"
        )
    try:
        items = json.loads(file.read_bytes())
    except UnicodeDecodeError as error:
        raise VerirouteError(f"{file} is not UTF-8; {_EXPORT_AS_JSON}") from error
    except (ValueError, RecursionError) as error:
        raise VerirouteError(f"{file} is not JSON ({error}); {_EXPORT_AS_JSON}") from error
    if not isinstance(items, list) or (
        items and not any(isinstance(item, dict) and "annotations" in item for item in items)
    ):
        raise VerirouteError(f"{file} is not a list of tasks with annotations; {_EXPORT_AS_JSON}")
    return items


def _seconds(at: datetime) -> float:
    return at.replace(tzinfo=at.tzinfo or UTC).timestamp()


def _change(item: _Item) -> list[float]:
    """When it last changed: never if it is as it was imported, and infinity if it does not say."""
    if item.updated_at is None:
        return [math.inf]
    at = _seconds(item.updated_at)
    return [] if item.created_at and at - _seconds(item.created_at) < _SECONDS_TO_CREATE else [at]


def _vote(annotation: _Annotation, options: int | None) -> _Vote:
    user = annotation.completed_by
    if isinstance(user, _User):
        person = user.email or f"user {user.id}"
    else:
        person = "" if user is None else f"user {user}"
    regions = [] if annotation.was_cancelled else annotation.result
    return _Vote(
        at=_seconds(annotation.updated_at or annotation.created_at),
        person=person,
        entry=_entry(regions, options) if regions else Entry(),
        ground_truth=annotation.ground_truth,
    )


def _entry(regions: list[_Region], options: int | None) -> Entry:
    """Other controls are ignored, but only beside ours: a renamed one must not lose answers."""

    def given(control: str, kind: str) -> list[str]:
        found = (region.value.get(kind) for region in regions if region.from_name == control)
        return [word for words in found for word in msgspec.convert(words, list[str])]

    answer, value = ", ".join(given("verdict", "choices")), " ".join(given("right_value", "text"))
    if not (answer or value.encode().strip()):  # encoding fails on half a surrogate pair
        raise BadRowError("it has no result from `verdict`; keep that name in the config")
    return read_entry(options, answer, " ".join(given("wrong_places", "choices")), value)


def _verdict(agent: str, task: str, votes: list[_Vote], changed_at: float) -> Verdict:
    """Ground truth decides, else the commonest of each person's last word. A tie abstains."""
    votes = sorted(votes, key=lambda vote: vote.at)
    last = list({vote.person: vote for vote in votes}.values())
    answers = [vote for vote in last if vote.entry.verdict is not None]
    counted = (
        [v for v in votes if v.ground_truth and v.entry.verdict is not None] or answers or last
    )
    (entry, most), *others = Counter(vote.entry for vote in counted).most_common(2)
    if any(count == most for _, count in others):
        entry = Entry()
    people = ", ".join(sorted({vote.person for vote in counted} - {""}))
    person = people[:MAX_NAME_CHARACTERS].encode(errors="replace").decode() or None
    return entry.as_verdict(agent, task, max(votes[-1].at, changed_at), person)
