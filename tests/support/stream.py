"""A folder's documents arriving hour by hour in the embedded runtime, with simulated agents."""

import random
from collections import defaultdict

from tests.support.bench import Clock
from tests.support.builders import settings_with
from tests.support.folds import read_rows
from veriroute.agents.builtin import BuiltinAgent
from veriroute.messages.records import Document, Gold, Report
from veriroute.messages.tasks import Verdict
from veriroute.messages.values import Extraction
from veriroute.queries.status import read_status
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home


class SimulatedAgent(BuiltinAgent):
    def __init__(self, agent, truth, accuracy=1.0):
        super().__init__(agent)
        self.truth, self.accuracy, self._rng = truth, accuracy, random.Random(agent)

    def answer(self, tasks, now):
        for task in tasks:
            true = (task.doc_id, task.attribute, task.start, task.end) in self.truth
            verdict = true == (self._rng.random() < self.accuracy)
            yield Verdict(agent=self.agent, task=task.id, verdict=verdict, given_at=now)


def _extraction(row):
    return Extraction(**{name: row[name] for name in ("attribute", "value", "start", "end")})


class Stream:
    """Every agent is right until its `accuracy` is changed. A `noisy` system's spans are random."""

    def __init__(self, source, truth_file, scratch, agents, seed=0):
        self.waiting = read_rows(source / "documents.jsonl")
        self.rng, self.noisy = random.Random(seed), None
        self.rng.shuffle(self.waiting)
        self.gold, self.reports = defaultdict(list), defaultdict(lambda: defaultdict(list))
        for row in read_rows(source / truth_file):
            self.gold[row["doc_id"]].append(_extraction(row))
        for row in read_rows(source / "extractions.jsonl"):
            if "value" in row:
                self.reports[row["system"]][row["doc_id"]].append(_extraction(row))
        truth = {(d, v.attribute, v.start, v.end) for d, gold in self.gold.items() for v in gold}
        self.agents = {name: SimulatedAgent(name, truth) for name in agents}
        self.home = Home(scratch / "home", settings_with(agents=agents, seed=seed))
        self.clock = Clock()
        for name in ("documents.jsonl", "extractions.jsonl"):
            (scratch / name).touch()
        extra = list(self.agents.values())
        self._embedded = Embedded(self.home, scratch, clock=self._tick, extra=extra)

    def _tick(self):
        self.clock.now += 0.001
        return self.clock.now

    def hour(self, documents, labelled=False):
        """So many more documents arrive and are dealt with. Gives the status afterwards."""
        self.clock.now += 3600
        for row in self.waiting[:documents]:
            doc_id = row["doc_id"]
            records = [Document(**row)]
            for system, reports in self.reports.items():
                found = reports[doc_id]
                if system == self.noisy:
                    found = [self._noise(one, row["text"]) for one in found]
                records.append(Report(doc_id=doc_id, system=system, extractions=found))
            if labelled:
                records.append(Gold(doc_id=doc_id, values=self.gold[doc_id]))
            self.home.backend.publish(records)
        del self.waiting[:documents]
        self._embedded.run_until_idle()
        return read_status(self.home)

    def _noise(self, extraction, text):
        start = self.rng.choice([i for i, letter in enumerate(text) if not letter.isspace()])
        value = text[start : start + len(extraction.value)].rstrip()
        return Extraction(
            attribute=extraction.attribute, value=value, start=start, end=start + len(value)
        )
