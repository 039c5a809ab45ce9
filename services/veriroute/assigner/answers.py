"""What a verdict on a task says, as the remarks of an answer."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from veriroute.assigner.tables import Assignment
from veriroute.core.answers.aliases import apart
from veriroute.core.answers.corrections import Corrections
from veriroute.core.answers.display import Display
from veriroute.core.answers.meanings import Attributes, Meanings
from veriroute.errors import BadAnswerError
from veriroute.messages.answers import SAYS_OF_A_VALUE, Remark, Shown
from veriroute.messages.doubts import Doubts
from veriroute.messages.tasks import Same, Verdict
from veriroute.settings import Settings


class VerdictReader:
    """Reads the verdicts on one document's tasks. `text` is the document's latest."""

    def __init__(
        self, document: Doubts, text: str, attributes: Attributes, settings: Settings
    ) -> None:
        self._display = Display(text, document.lines)
        self._meanings = Meanings(attributes, settings, text, category=document.category)
        self._settings = settings

    def remarks(self, task: Assignment, verdict: Verdict) -> list[Remark]:
        """Raises `BadAnswerError` if it does not fit its task or the document."""
        asked = task.shown["1.1"]
        _check_picks(task, verdict)
        judged = list(_on_options(task, verdict))
        corrections = Corrections(self._display, self._meanings, asked)
        added = [remark for edit in verdict.lines for remark in corrections.line(edit)]
        agent = self._settings.agents.get(task.agent)
        # A built-in agent cannot be told to try again, so the rest of what it said is kept.
        dropped = [BadAnswerError] if agent and agent.kind != "external" else []
        for proposal in verdict.values:
            with suppress(*dropped):
                remark = corrections.value(proposal)
                self._check_no_contradiction(remark, judged)
                added.append(remark)
        picked_none = verdict.picked == [] or (task.blank and verdict.verdict is not None)
        corrected = any(one.attribute in (None, asked.attribute) for one in verdict.values)
        is_gone = any(one.says == "absent" and one.about.lines == asked.lines for one in added)
        if task.whole and picked_none and not (corrected or is_gone):
            field = Shown(attribute=asked.attribute, subject=asked.subject, lines=asked.lines)
            added.append(Remark(about=replace(field, single=True), says="empty"))
        if verdict.same is None:
            if task.alike and verdict.verdict is not None:
                added.append(apart(asked.attribute, task.alike))
            return [*judged, *added]
        alias = corrections.alias(*self._same(task, verdict.same))
        # Passing over a spelling for its twin does not call it wrong, and nothing was left unsure.
        twins = (alias.about.value, *alias.about.spellings)
        picks_one = any(one.affirms and one.about.value in twins for one in judged)
        judged = [
            one
            for one in judged
            if one.says != "unsure"
            and (one.affirms or not (picks_one and one.about.value in twins))
        ]
        return [*judged, *added, alias]

    def _same(self, task: Assignment, same: Same) -> tuple[str, list[str]]:
        """Returns the attribute and the spellings of an alias, the preferred one first."""
        if task.agent not in self._settings.trusted:
            raise BadAnswerError("only a trusted agent can call two spellings the same")
        if unknown := [one for one in same.options if f"{one}.1" not in task.shown]:
            raise BadAnswerError(f"the task has no option {unknown[0]!r:.60}")
        options = [task.shown[f"{one}.1"] for one in same.options]
        if not (options or task.alike):
            raise BadAnswerError("the task has no two spellings that are `alike`; name the options")
        attribute, *others = {one.attribute for one in options or [task.shown["1.1"]]}
        if others:
            raise BadAnswerError("values of two attributes cannot be the same")
        spellings = [one.value or "" for one in options] or task.alike
        return attribute, [*filter(None, [same.preferred]), *spellings]

    def _check_no_contradiction(self, added: Remark, judged: list[Remark]) -> None:
        new, meanings = added.about, self._meanings
        attribute = meanings.attribute(new.attribute)
        rivals = [
            one
            for one in judged
            if meanings.attribute(one.about.attribute) == attribute
            and (one.about.subject, one.about.lines) == (new.subject, new.lines)
        ]
        same = [
            one for one in rivals if (one.about.value, one.about.start) == (new.value, new.start)
        ]
        if any(one.says == "wrong" for one in same):
            raise BadAnswerError(f"{new.value!r:.60} is on offer, so choose it instead")
        sole = new.lines or new.value is None or self._settings.attribute(attribute).single_valued
        for pick in (one.about for one in rivals if one.affirms and one.about.single and sole):
            picked, given = (meanings.key(attribute, one.value or "") for one in (pick, new))
            if picked != given:
                raise BadAnswerError(
                    f"{attribute} has one value, so choose one or give one, and not both"
                    + ". To add a line, give it as `missing`" * bool(new.lines)
                )


def _check_picks(task: Assignment, verdict: Verdict) -> None:
    options = {mention.partition(".")[0] for mention in task.shown if not task.blank}
    picked = set(verdict.picked or ())
    if unknown := picked - options:
        raise BadAnswerError(f"the task has no option {min(unknown)!r:.60}")
    if unknown := set(verdict.unticked).difference(task.shown):
        raise BadAnswerError(f"the task has no mention {min(unknown)!r:.60}")
    if verdict.picked is not None and verdict.verdict != bool(picked):
        raise BadAnswerError(
            "with `picked`, the verdict is true if it names any option, or else false"
        )
    if task.shown["1.1"].single and len(picked) > 1:
        raise BadAnswerError("this field has one value, so pick at most one option")


def _on_options(task: Assignment, verdict: Verdict) -> Iterator[Remark]:
    """A score is the chance that the answer's own value is true, so a choice has none."""
    for mention, shown in task.shown.items():
        yield Remark(
            about=shown,
            says="unsure" if task.blank else SAYS_OF_A_VALUE[verdict.on(mention)],
            score=verdict.score if verdict.picked is None and mention == "1.1" else None,
            audit=task.audits.get(mention),
        )
