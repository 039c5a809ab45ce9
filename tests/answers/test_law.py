"""The law of answers, on seeded histories of one synthetic invoice and a simulated truthful clerk.

An answer changes only the places that the person saw, holds while that text stands, and is set
aside when it does not.
"""

import os
import random
from collections import Counter, defaultdict

import pytest

from tests.answers.office import records
from tests.support.reviewer import Edits

SEEDS = range(int(os.environ.get("LAW_SEEDS", 5)))
STEPS = 40
NAMES = ("Pen", "Stapler", "Desk lamp", "Ink", "Bolt M6", "Bolt M8")
PHANTOM = {"name": "Tax", "qty": "1", "price": "4.00"}
RULE = "- - - - - - - - - - - - - - - - - - - -"


class History:
    """`said` has the true value of each place that has been answered, while that must hold."""

    def __init__(self, office, seed):
        self.office, self.random = office, random.Random(seed)
        pick = self.random.choice
        lines = [
            {"name": name, "qty": pick("127"), "price": pick(["14.00", "9.50"])}
            for name in self.random.sample(NAMES, 3)
        ]
        self.truth = {
            "date": pick(["03/04/2026", "11/02/2026"]),
            "order": pick([None, "PO-17"]),
            "items": lines + lines[:1] * (seed % 3 == 0),
            "total": "108.00",
        }
        self.header, self.reports, self.held, self.said = "", dict.fromkeys("abc"), [], {}
        self.settings = {}
        self.rerun(self.text())

    def text(self):
        truth = self.truth
        lines = (" ".join(line.values()) for line in truth["items"])
        order = f"Order {truth['order']}" if truth["order"] else ""
        parts = self.header, RULE, f"Dated {truth['date']}", order, *lines, RULE, truth["total"]
        return "\n".join(parts)

    def reading(self):
        def seen(right, *wrong):
            return self.random.choice(wrong) if self.random.random() < 0.3 else right

        truth, items = self.truth, []
        for line in truth["items"]:
            read = line | {"qty": seen(line["qty"], *"2358"), "price": seen(line["price"], "41.00")}
            items += [read] * seen(1, 0, 1, 2)
        items += [PHANTOM] * seen(0, 1)
        day, month, year = truth["date"].split("/")
        return {
            "date": seen(truth["date"], f"{month}/{day}/{year}"),
            "order": seen(truth["order"], None, "PO-71", "PO-99"),
            "items": seen(items, self.random.sample(items, len(items))),
            "total": seen(truth["total"], "100.00", "1,080"),
        }

    def rerun(self, text=None):
        chosen = [s for s in self.reports if text or self.random.random() < 0.7]
        self.reports |= {system: self.reading() for system in chosen}
        self.office.post(text, **{system: self.reports[system] for system in chosen})

    def add_a_system(self):
        self.reports[name := f"s{len(self.reports)}"] = self.reading()
        self.office.post(**{name: self.reports[name]})

    def settle_the_order_of_dates(self):
        date = {"date": self.random.choice(["25/05/2026", "05/25/2026"])}
        others = (records(f"e{n}", "Other", dict.fromkeys("abc", date)) for n in range(4))
        self.office.send(*(record for own in others for record in own))

    def restart_with_other_types(self):
        kinds = {"total": ["money", "number", "text"], "items.qty": ["number", "code"]}
        types = {name: {"type": self.random.choice(own)} for name, own in kinds.items()}
        self.office.restart(attributes=types)

    def edit_elsewhere(self):
        self.header += "COPY "
        self.forget_the_empty_order()
        self.office.post(self.text())

    def reissue(self):
        self.truth = self.truth | {"total": f"{float(self.truth['total']) + 142:.2f}"}
        self.said.pop("total", None)
        self.forget_the_empty_order()
        self.rerun(self.text())

    def forget_the_empty_order(self):
        """It rested on no words, so it need not outlast the text."""
        self.said = {place: value for place, value in self.said.items() if value is not None}

    def answer(self):
        """A task may have been held since before any of the other steps."""
        offered = self.office.claim(doc_id="d", by_document=True) if not self.held else []
        names = Counter(
            f.value for f in self.office.document().facts if f.attribute == "items.name"
        )
        self.held += [
            (task, self.text(), self.truth, names) for task in offered if task.doc_id == "d"
        ]
        if not self.held:
            return
        task, text, truth, names = self.held.pop(self.random.randrange(len(self.held)))
        name = task.item and task.cells.get("items.name", task.value)
        line = next((line for line in truth["items"] if line["name"] == name), None)
        place = (name, task.attribute.removeprefix("items.")) if name else task.attribute
        if name and not line:
            self.seeing([place], [name], self.office.answer, task, lines=[{"says": "absent"}])
            self.said[name] = False
            return
        true = line[place[1]] if name else truth[place]
        offered = true in (option.value for option in task.options)
        words = {"pick" if offered else "typed": true}
        # Two lines that were taken for one are both on offer as its name.
        seen = [name, *(option.value for option in task.options)]
        # Among several lines of one name, there is no telling which a late answer is about.
        cells = [(name, column) for column in PHANTOM if names[name] > 2]
        self.seeing([place, *cells], seen, self.office.answer, task, **words)
        current = text == self.text() or (true is not None and place != "total")
        if current and (not name or names[name] == 1):
            self.said[place] = true

    def correct_the_whole_document(self):
        edits = Edits(self.office.document(), self.truth)
        self.office.correct(values=edits.values, lines=edits.lines)
        assert self.is_right()
        fields = (value for value in edits.values if value["item"] is None)
        self.said |= {value["attribute"]: value["value"] for value in fields}

    def rule_on_a_fact(self):
        fact = self.random.choice([f for f in self.office.document().facts if not f.item])
        is_true = fact.value == self.truth[fact.attribute]
        self.seeing([fact.attribute], [], self.office.rule, fact, is_true)
        self.said |= {fact.attribute: fact.value} if is_true else {}

    def seeing(self, places, names, act, *arguments, **words):
        before, was_right = self.places(), self.is_right()
        act(*arguments, **words)
        after = self.places()
        changed = {place for place in {*before, *after} if before.get(place) != after.get(place)}
        # A line's other cells come and go with the line.
        count = {name: len(before[name, "name"]) != len(after[name, "name"]) for name in names}
        assert {p for p in changed if not (isinstance(p, tuple) and count.get(p[0]))} <= set(places)
        assert self.is_right() or not was_right

    def places(self):
        output, places = self.office.output(), defaultdict(list)
        for line in output.pop("items", []):
            for column, value in line.items():
                places[line["name"], column] = sorted([*places[line["name"], column], str(value)])
        return defaultdict(
            list, places | {name: [value] for name, value in output.items() if value}
        )

    def is_right(self):
        return not Edits(self.office.document(), self.truth)

    def check(self):
        places = self.places()
        for place, true in self.said.items():
            if true is False:
                assert not places[place, "name"]
            elif isinstance(place, tuple):
                assert true in places[place] or not places[place[0], "name"], place
            else:
                assert places[place] == [true] * (true is not None), place
        for name in {line["name"] for line in self.truth["items"]}:
            listed = (any(i["name"] == name for i in own["items"]) for own in self.reports.values())
            assert places[name, "name"] or not all(listed), f"{name} was removed"
        for fact in self.office.document().facts:
            if fact.accepted and fact.basis in ("trusted", "override") and not fact.item:
                assert fact.value == self.truth[fact.attribute]
        assert self.office.refusals == []


WEIGHTS = {
    History.answer: 16,
    History.rule_on_a_fact: 2,
    History.correct_the_whole_document: 1,
    History.rerun: 5,
    History.add_a_system: 1,
    History.settle_the_order_of_dates: 1,
    History.restart_with_other_types: 2,
    History.edit_elsewhere: 1,
    History.reissue: 1,
}


@pytest.mark.parametrize("seed", SEEDS)
def test_an_answer_changes_only_what_was_seen_and_holds_while_its_text_stands(office, seed):
    history = History(office, seed)
    for step in history.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step.__name__)
        step(history)
        history.check()
    assert history.said
