"""Verdicts, corrections and rulings become one log of answers.

Up to format 2 the resolver kept verdicts and rulings as `judged`. A case keeps its old outcomes
here, so that the change log tells of whatever differs when it is next resolved.
"""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
from msgspec.structs import replace

from veriroute.core.belief.estimate import Totals, audit_results, count_levels
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import digest
from veriroute.migrations.corrections import DOCUMENTS, typed_values
from veriroute.migrations.places import Places
from veriroute.migrations.step import Plain, Upgrade, plain
from veriroute.resolver.tables import AUDITS, TOTALS

CASES, SHELVED = plain("resolver", "cases"), plain("resolver", "shelved")

_SETTLED = "gold", "trusted", "override"
_Said = tuple[Evidence, str, Remark]  # who said it and when, in which revision, and what


def take_judged(judged: Plain, upgrade: Upgrade) -> None:
    """Files an unread verdict or ruling with its case."""
    for table in (CASES, SHELVED):
        if case := upgrade.state.get(table, judged["doc_id"]):
            case.setdefault("judged", []).append(judged["evidence"])
            upgrade.state.put(table, judged["doc_id"], case)


def log_answers(doc_id: str, case: Plain, upgrade: Upgrade) -> Plain:
    places, entry = Places(case, upgrade), upgrade.view.get(DOCUMENTS, doc_id) or {}
    judged = _standing(case.pop("judged", []), places)
    collected = msgspec.convert(case["scored"]["tally"].get("collected", []), list[Evidence])
    said, by_task = list(_verdicts(judged, places)), {one.task: one for one in judged}
    for author, (revision, shown) in typed_values(entry, places):
        said.append((by_task.get(author.task, author), revision, Remark(about=shown, says="typed")))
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


def join_evidence(doc_id: str, labels: Plain, upgrade: Upgrade) -> Plain:
    """The trainer's labels had the verdicts from files apart from the rest."""
    collected = (labels.get("tally") or {}).pop("collected", [])
    return labels | {"evidence": [*collected, *labels.get("evidence", [])]}


def _recounted(case: Plain, upgrade: Upgrade) -> Totals:
    """Format 1 did not count facts by their confidence, and format 2 counted `detached` apart."""
    before = msgspec.convert(case["totals"], Totals)
    unsure: dict[bool, list[float]] = {True: [], False: []}
    for index, basis in enumerate(case.get("bases", [])):
        if basis not in _SETTLED:
            unsure[case["accepted"][index]].append(case["confidences"][index])
    after = replace(
        before,
        set_aside=case.get("detached", 0),
        unsure_accepted_levels=count_levels(np.array(unsure[True])),
        unsure_rejected_levels=count_levels(np.array(unsure[False])),
    )
    totals = upgrade.state.get(TOTALS, "all") or Totals()
    totals.add(before, -1)
    totals.add(after)
    upgrade.state.put(TOTALS, "all", totals)
    return after


def _standing(judged: list[Plain], places: Places) -> list[Evidence]:
    """Keeps every ruling, and each task's last verdict on each mention."""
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


def _answers(doc_id: str, said: Iterable[_Said]) -> list[Answer]:
    """Makes answers, oldest first. A task's remarks make one for each revision that they are on."""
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
