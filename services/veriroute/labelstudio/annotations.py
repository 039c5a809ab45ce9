"""Label Studio's JSON export, read as verdicts."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from veriroute.errors import VerirouteError
from veriroute.messages.base import Name
from veriroute.messages.limits import MAX_NAME_CHARACTERS, MAX_WHOLE_FILE_CHARACTERS
from veriroute.messages.tasks import Verdict

_CHOICES = {"yes": True, "no": False, "cannot tell": None}
_EXPORT_AS_JSON = "in Label Studio, choose Export and then JSON (not JSON-MIN or CSV)"


class _Data(Struct):
    veriroute_task: Name
    veriroute_format: Literal[1]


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


class _Item(Struct):
    data: _Data
    annotations: list[_Annotation] = []


class _Vote(NamedTuple):
    at: float
    person: str
    verdict: bool | None
    ground_truth: bool


class ReadAnnotations(NamedTuple):
    """`refusals` name each item that could not be read, and why."""

    verdicts: list[Verdict]
    unanswered: int
    refusals: list[str]


def read_export(file: Path, agent: str) -> ReadAnnotations:
    """A task that was imported twice has one verdict all the same."""
    votes: dict[str, list[_Vote]] = defaultdict(list)
    refusals = []
    for number, raw in enumerate(_items(file), 1):
        try:
            item = msgspec.convert(raw, _Item, strict=False)
            found = [_vote(annotation) for annotation in item.annotations]
            votes[item.data.veriroute_task] += found
        except (msgspec.ValidationError, ValueError) as error:
            refusals.append(f"item {number}: {error}")
    verdicts = [_verdict(agent, task, own) for task, own in votes.items() if own]
    return ReadAnnotations(verdicts, len(votes) - len(verdicts), refusals)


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


def _vote(annotation: _Annotation) -> _Vote:
    at, user = annotation.updated_at or annotation.created_at, annotation.completed_by
    if isinstance(user, _User):
        person = user.email or f"user {user.id}"
    else:
        person = "" if user is None else f"user {user}"
    return _Vote(
        at=at.replace(tzinfo=at.tzinfo or UTC).timestamp(),
        person=person,
        verdict=None if annotation.was_cancelled else _choice(annotation.result or []),
        ground_truth=annotation.ground_truth,
    )


def _choice(regions: list[_Region]) -> bool | None:
    """Other controls are ignored, but only beside ours: a renamed one must not lose answers."""
    match [region.value.get("choices") for region in regions if region.from_name == "verdict"]:
        case [[str(choice)]] if (word := choice.strip().lower()) in _CHOICES:
            return _CHOICES[word]
        case [] if not regions:
            return None
        case []:
            raise ValueError("it has no result from `verdict`; keep that name in the config")
        case found:
            raise ValueError(f"`verdict` holds {found[0]!r:.80}, not one of Yes, No, Cannot tell")


def _verdict(agent: str, task: str, votes: list[_Vote]) -> Verdict:
    """Each person's last word counts. Ground truth decides, else the majority; a tie abstains."""
    votes = sorted(votes, key=lambda vote: vote.at)
    answers = list({vote.person: vote for vote in votes if vote.verdict is not None}.values())
    counted = [v for v in votes if v.ground_truth and v.verdict is not None] or answers or votes
    lead = sum(1 if vote.verdict else -1 for vote in counted if vote.verdict is not None)
    people = ", ".join(sorted({vote.person for vote in counted} - {""}))
    return Verdict(
        agent=agent,
        task=task,
        verdict=None if lead == 0 else lead > 0,
        person=people[:MAX_NAME_CHARACTERS].encode(errors="replace").decode() or None,
        given_at=votes[-1].at,
    )
