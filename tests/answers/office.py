"""The embedded services with a trusted clerk and an operator, driven by messages."""

import itertools
from types import SimpleNamespace

import msgspec

from tests.support.builders import settings_with
from veriroute.assigner.tables import LEDGER, RECEIPTS, TASKS, receipt_key
from veriroute.core.output.nested import nested_row
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.gateway.rulings import CorrectionsBody, RulingBody, correct_document, rule_on_fact
from veriroute.messages.records import Document, Report
from veriroute.messages.tasks import Claim, LineEdit, Proposal, Verdict
from veriroute.resolver.tables import CASES, current_totals
from veriroute.runtime.dead_letters import read_letters
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home

CLERK = {"trusted": True, "asks": "choice", "max_open": 500}


class Office:
    def __init__(self, folder):
        self._folder, self._count, self.home = folder, itertools.count(1), None
        (folder / "no files").mkdir(parents=True)
        self.restart()

    def restart(self, clerk=(), **sections):
        if self.home:
            self.home.close()
        own = {
            "agents": {"clerk": CLERK | dict(clerk)},
            "assigner": {"audit_share": 0, "min_gain": 0},
            "trainer": {"retrain": False},
        }
        self.home = Home(self._folder, settings_with(**own | sections))
        self._services = Embedded(self.home, self._folder / "no files")
        return self.send()

    def audit_everything(self, clerk=()):
        """A document on which all systems agree is asked about in no other way."""
        return self.restart(clerk, assigner={"audit_share": 1, "min_gain": 0})

    def send(self, *messages):
        self.home.backend.publish(messages)
        self._services.run_until_idle()
        return self

    def post(self, text=None, doc_id="d", **outputs):
        """A text, if one is given, and each system's object."""
        return self.send(*records(doc_id, text, outputs))

    def claim(self, person=None, **more):
        request = str(next(self._count))
        self.send(Claim(agent="clerk", request=request, count=1000, person=person, **more))
        granted = self.home.view.get(RECEIPTS, receipt_key("clerk", request)).tasks
        return [task for key in granted if (task := self.home.view.get(TASKS, key).task)]

    def task(self, attribute, *beside, doc_id="d", **more):
        """The question on an attribute, in the line that has these other cells."""
        offers = (one.task for _, one in self.home.view.scan(TASKS) if one.state == "offered")
        (found,) = (
            task
            for task in offers
            if (task.doc_id, task.attribute) == (doc_id, attribute)
            and set(beside) <= set(task.cells.values())
        )
        (task,) = self.claim(tasks=[found.id], **more)
        return task

    def answer(self, task, pick=None, typed=None, values=(), lines=(), **more):
        """Picks the option that is spelled so, or else none."""
        picked = [option.id for option in task.options if option.value == pick]
        assert picked or pick is None, f"{pick} is not among {task.options}"
        values = [*([{"value": typed}] if typed else []), *values]
        verdict = Verdict(
            agent="clerk",
            task=task.id,
            given_at=next(self._count),
            values=[Proposal(**one) for one in values],
            lines=[LineEdit(**one) for one in lines],
            **{"verdict": bool(picked), "picked": picked, **more},
        )
        return self.send(verdict)

    def rule(self, fact, verdict):
        rule_on_fact(self._operator, fact.id, fact.doc_id, RulingBody(verdict=verdict))
        return self.send()

    def correct(self, doc_id="d", **body):
        correct_document(self._operator, doc_id, msgspec.convert(body, CorrectionsBody))
        return self.send()

    def document(self, doc_id="d"):
        case = self.home.view.get(CASES, doc_id)
        return DocumentFacts(case.scored.tally, case.facts(), str)

    def fact(self, value, doc_id="d"):
        (found,) = (fact for fact in self.document(doc_id).facts if fact.value == value)
        return found

    def output(self, doc_id="d"):
        row = nested_row(self.document(doc_id), Selection())
        return msgspec.json.decode(msgspec.json.encode(row))["output"]

    def asked(self, doc_id="d"):
        """The attributes that are on offer."""
        tasks = (task for _, task in self.home.view.scan(TASKS))
        return {t.task.attribute for t in tasks if t.state == "offered" and t.doc_id == doc_id}

    @property
    def set_aside(self):
        return current_totals(self.home.view).set_aside

    @property
    def paid(self):
        return self.home.view.get(LEDGER, "all").accounts["clerk"].paid

    @property
    def refusals(self):
        return [letter.content.cause for letter in read_letters(self.home.backend)]

    @property
    def _operator(self):
        return SimpleNamespace(
            home=self.home,
            token=SimpleNamespace(id="token"),
            person=lambda name: name,
            publish=lambda *messages: self.home.backend.publish(messages),
        )


def records(doc_id, text, outputs):
    if text is not None:
        yield Document(doc_id=doc_id, text=text)
    for system, output in outputs.items():
        yield Report(doc_id=doc_id, system=system, output=output)
