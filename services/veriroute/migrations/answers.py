"""Verdicts, corrections and rulings become one log of answers.

Up to format 2 the resolver kept verdicts and rulings as `judged`, and ingest kept each task's
corrections. A case keeps its old outcomes here, so that the change log tells of whatever differs
when it is next resolved.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
from msgspec.structs import replace

from veriroute.core.answers.anchors import follow, mentions_of
from veriroute.core.belief.estimate import Totals, audit_results, count_levels
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark
from veriroute.messages.candidates import Candidate
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import digest
from veriroute.migrations.places import Places, Seen, earlier_span
from veriroute.migrations.step import Plain, Upgrade, plain
from veriroute.resolver.tables import AUDITS, TOTALS

CASES, SHELVED = plain("resolver", "cases"), plain("resolver", "shelved")
DOCUMENTS = plain("ingest", "documents")

_SETTLED = "gold", "trusted", "override"
_Said = tuple[Evidence, str, Remark]  # who said it and when, in which revision, and what


def take_judged(judged: Plain, upgrade: Upgrade) -> None:
    """Files an unread verdict or ruling with its case."""
    for table in (CASES, SHELVED):
        if case := upgrade.state.get(table, judged["doc_id"]):
            case.setdefault("judged", []).append(judged["evidence"])
            upgrade.state.put(table, judged["doc_id"], case)


def take_correction(record: Plain, upgrade: Upgrade) -> None:
    """Files an unread correction with its document."""
    if entry := upgrade.state.get(DOCUMENTS, record["doc_id"]):
        share = {"task": record["task"], "packs": [msgspec.msgpack.encode(record["verdicts"])]}
        entry.setdefault("collected", []).append(share)
        upgrade.state.put(DOCUMENTS, record["doc_id"], entry)


def log_answers(doc_id: str, case: Plain, upgrade: Upgrade) -> Plain:
    places, entry = Places(case, upgrade), upgrade.view.get(DOCUMENTS, doc_id) or {}
    judged = _standing(case.pop("judged", []), places)
    collected = msgspec.convert(case["scored"]["tally"].get("collected", []), list[Evidence])
    said = [*_verdicts(judged, places), *_corrections(entry, judged, places)]
    answers = [places.matching.witnessed(answer) for answer in _answers(doc_id, said)]
    if places.candidates:  # and so it is not shelved
        upgrade.state.put(AUDITS, doc_id, audit_results(answers, upgrade.settings.trusted) or None)
    if case.get("totals"):
        case["totals"] = _recounted(case, upgrade)
    kept = {key: value for key, value in case.items() if key not in ("lost", "detached")}
    return kept | {
        "scored": places.scored,
        "labels_sent": case.get("labels_sent", "") and "earlier",  # they may have been unread
        "answers": answers,
        "evidence": [*collected, *judged],
        "rulings": [one for one in judged if one.override],
    }


def keep_rows(doc_id: str, entry: Plain, upgrade: Upgrade) -> Plain:
    """Ingest keeps the verdicts that no task gave, and the resolver logs them when they next come.

    One whose offsets are an earlier text's is `placed` where its words are now.
    """
    entry["collected"] = [share for share in entry.get("collected", []) if not share.get("task")]
    if entry.get("mentions") and (text := upgrade.texts.read(entry.get("revision", ""))):
        spans = (row for _, row in _rows(entry) if "start" in row)
        for row in (row for row in spans if not text.startswith(row["value"], row["start"])):
            seen, value = earlier_span(row, entry), row["value"]
            if (
                now := seen
                and seen.shown.anchor
                and follow(seen.shown.anchor, mentions_of(value, text))
            ):
                span = now.words, now.start, now.start + len(now.words)
                entry.setdefault("placed", {})[_row_key(row)] = span
    entry.pop("mentions", None)
    return entry


def join_evidence(doc_id: str, labels: Plain, upgrade: Upgrade) -> Plain:
    """The trainer's labels had the verdicts from files apart from the rest."""
    collected = (labels.get("tally") or {}).pop("collected", [])
    return labels | {"evidence": [*collected, *labels.get("evidence", [])]}


def _recounted(case: Plain, upgrade: Upgrade) -> Totals:
    """Format 1 did not count facts by their confidence, and format 2 counted `detached` apart."""
    before = msgspec.convert(case["totals"], Totals)
    outcomes = zip(
        *(case.get(key, []) for key in ("confidences", "accepted", "bases")), strict=True
    )
    unsure = [(c, accepted) for c, accepted, basis in outcomes if basis not in _SETTLED]
    after = replace(
        before,
        set_aside=case.get("detached", 0),
        unsure_accepted_levels=count_levels(np.array([c for c, accepted in unsure if accepted])),
        unsure_rejected_levels=count_levels(
            np.array([c for c, accepted in unsure if not accepted])
        ),
    )
    totals = upgrade.state.get(TOTALS, "all") or Totals()
    totals.add(before, -1)
    totals.add(after)
    upgrade.state.put(TOTALS, "all", totals)
    return after


def _standing(judged: list[Plain], places: Places) -> list[Evidence]:
    """Every ruling, and each task's last verdict on each mention."""
    last = {(one.get("task") or n, one.get("mention")): one for n, one in enumerate(judged)}
    found = msgspec.convert(list(last.values()), list[Evidence])
    return [replace(one, candidate=places.current_id(one.candidate)) for one in found]


def _verdicts(judged: list[Evidence], places: Places) -> Iterator[_Said]:
    for one in judged:
        if seen := places.find(one.candidate):
            says, shown = SAYS_OF_A_VALUE[one.verdict], seen.shown
            if shown.value is None:
                says = "unsure" if one.verdict is None else "empty"
            elif one.override and one.token is None:
                shown.single = False  # it is from format 1, where no value excluded another
            remark = Remark(about=shown, says=says, score=one.score, audit=one.audit)
            yield one, seen.revision, remark


def _corrections(entry: Plain, judged: list[Evidence], places: Places) -> Iterator[_Said]:
    """A row without a verdict took back its task's corrections of the same value."""
    standing: dict[tuple[str, str], list[Plain]] = defaultdict(list)
    for share, row in _rows(entry):
        if task := share.get("task"):
            own = standing[task, row["value"]]
            own[:] = [*own, row] if row["verdict"] else []
    by_task = {one.task: one for one in judged}
    for (task, _), rows in standing.items():
        for row in rows:
            if seen := _typed(row, entry, places):
                said = by_task.get(task) or msgspec.convert(
                    row | {"candidate": "", "task": task}, Evidence
                )
                yield said, seen.revision, Remark(about=seen.shown, says="typed")


def _typed(row: Plain, entry: Plain, places: Places) -> Seen | None:
    """It takes its line from the candidate that it replaced. A span may have moved since."""
    value, start = row["value"], row.get("start")
    named = places.candidates.get(places.current_id(row.get("candidate") or ""))
    typed = Candidate(id="", attribute=row["attribute"], value=value, subject=row.get("subject"))
    if start is not None and not places.text.startswith(value, start):
        return earlier_span(row, entry)
    if start is not None:
        typed.start, typed.end = start, start + len(value)
    if named is None and (lost := places.find(row.get("candidate") or "")):
        return Seen(lost.revision, replace(places.display.value(typed), lines=lost.shown.lines))
    if named and places.display.is_a_cell(typed.attribute):
        typed.item = named.item
    rivals = (
        c
        for c in places.candidates.values()
        if (c.attribute, c.item) == (typed.attribute, typed.item)
    )
    is_field = any(rival.field is not None for rival in rivals)
    shown = replace(places.shown(typed), single=is_field and not row.get("besides"))
    return Seen(places.scored.tally.revision, shown)


def _row_key(row: Plain) -> str:
    own = [row.get(key, "") for key in ("start", "end", "attribute", "value", "agent", "person")]
    more = [row.get("subject", ""), row.get("candidate", "")]
    return digest(*own, *more * any(more))


def _rows(entry: Plain) -> Iterator[tuple[Plain, Plain]]:
    for share in entry.get("collected", []):
        for pack in share.get("packs", []):
            yield from ((share, row) for row in msgspec.msgpack.decode(pack))


def _answers(doc_id: str, said: Iterable[_Said]) -> list[Answer]:
    """Oldest first. A task's remarks make one answer, unless they are from several revisions."""
    answers: dict[str, Answer] = {}
    for number, (one, revision, remark) in enumerate(said):
        key = one.task or digest(doc_id, number)
        if key in answers and answers[key].revision != revision:
            key = digest(key, revision)
        first = Answer(
            doc_id=doc_id,
            id=key,
            source="ruling" if one.override else "task",
            agent=one.agent,
            person=one.person,
            at=one.at,
            revision=revision,
            remarks=[],
            reason=one.reason,
            token=one.token,
        )
        remarks = answers.setdefault(key, first).remarks
        if remark.says == "typed":  # the value of an empty field was given with a "no"
            remarks[:] = [earlier for earlier in remarks if earlier.says != "empty"]
        remarks.append(remark)
    return sorted(answers.values(), key=lambda answer: answer.at)
