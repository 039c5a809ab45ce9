"""The load: synthetic documents by file, HTTP and Kafka, and simulated people who judge them."""

import json
import random
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import islice

import httpx
import msgspec

from tests.support.folds import read_rows, replayed, write_rows
from veriroute.agents.kafka import AgentClient
from veriroute.assigner.tables import offers_to
from veriroute.errors import VerirouteError
from veriroute.gateway.tokens import Tokens
from veriroute.messages.records import Document, Report
from veriroute.messages.tasks import Proposal, Verdict
from veriroute.sample.lakes import write_sample

_LABELLED = 20
_SECONDS_PER_DOCUMENT = 3.0
_SECONDS_PER_ANSWER = 0.7
_SECONDS_PER_RULING = 2.0
_LEASE_SECONDS = 5


class Traffic:
    """`votes`, `answers` and `rulings` grow as they are acknowledged. Documents are sent twice."""

    def __init__(self, data, seed, faults):
        self.votes = set()
        self.answers, self.rulings = [], set()
        self.capacities = {"expert": 10 + faults, "crowd": 20 + 3 * faults}
        self._data, self._seed = data, seed
        self._hurry, self._done = threading.Event(), threading.Event()
        self._producers, self._people = [], []
        write_sample(data, _LABELLED + 15 * faults, _LABELLED, seed)
        documents = read_rows(data / "documents.jsonl")
        self._rows = defaultdict(list)
        for row in read_rows(data / "extractions.jsonl"):
            self._rows[row["doc_id"]].append(row)
        self._truth = {_span(row): row["verdict"] for row in read_rows(data / "expert.jsonl")}
        self._unsent = documents[_LABELLED:]
        for name in ("documents", "extractions"):
            write_rows(data / f"{name}.jsonl", [])
        for document in documents[:_LABELLED]:
            self._append(document)
            self._acknowledge(document)
        (data / "veriroute.toml").write_text(
            '[scorer]\nencoder = "none"\n[ensemble]\nmethod = "weighted"\n'
            '[assigner]\nwindow = "1s"\noffer_time = "10s"\nmin_gain = 0\n'
            f"[agents.expert]\ntrusted = true\ncapacity = {self.capacities['expert']}\n"
            'max_open = 20\nasks = "choice"\n'
            + replayed("crowd", capacity=self.capacities["crowd"], cost=0.1, max_open=15, lease=20)
        )

    def start(self, stack):
        self._home = stack.home
        self._gateway, self._operator = (
            httpx.Client(
                base_url=f"http://127.0.0.1:{stack.gateway_port}",
                headers={"Authorization": f"Bearer {Tokens(stack.home.blobs).create(role)}"},
                trust_env=False,
                timeout=30,
            )
            for role in ("ingest", "operator")
        )
        self._producers.append(_thread(self._rule, random.Random(self._seed)))
        routes = (self._append, self._post, self._publish)
        for number, route in enumerate(routes):
            share = islice(self._unsent, number, None, len(routes))
            self._producers.append(_thread(self._produce, route, share))
        self._people = [_thread(self._answer, f"{self._seed}/{n}") for n in range(2)]

    def end_input(self):
        """Returns once the last document is acknowledged. The people now answer at full speed."""
        self._hurry.set()
        for thread in self._producers:
            thread.join(120)

    def stop(self):
        self._hurry.set()
        self._done.set()
        for thread in self._people:
            thread.join(120)
        self._gateway.close()
        self._operator.close()

    def _produce(self, route, documents):
        for document in documents:
            for _ in range(2):
                while not self._try(route, document):
                    if self._done.wait(0.5):
                        return
                self._acknowledge(document)
            if self._hurry.wait(_SECONDS_PER_DOCUMENT):
                return

    def _try(self, route, document):
        with suppress(VerirouteError, httpx.HTTPError):
            route(document)
            return True
        return False

    def _acknowledge(self, document):
        rows = (row for row in self._rows[document["doc_id"]] if "value" in row)
        self.votes.update((row["doc_id"], row["system"], *_span(row)[1:]) for row in rows)

    def _reports(self, document):
        reports = defaultdict(list)
        for row in self._rows[document["doc_id"]]:
            found = {name: row[name] for name in row.keys() - {"system", "doc_id"}}
            reports[row["system"]] += [found] if found else []
        return [
            {"doc_id": document["doc_id"], "system": system, "extractions": found}
            for system, found in reports.items()
        ]

    def _append(self, document):
        parts = {"documents": [document], "extractions": self._rows[document["doc_id"]]}
        for name, rows in parts.items():
            with open(self._data / f"{name}.jsonl", "a", encoding="utf-8") as file:
                file.write("".join(json.dumps(row) + "\n" for row in rows))

    def _post(self, document):
        body = {"documents": [document], "reports": self._reports(document)}
        self._gateway.post("/v1/records", json=body).raise_for_status()

    def _publish(self, document):
        reports = msgspec.convert(self._reports(document), list[Report])
        self._home.backend.publish([Document(**document), *reports])

    def _rule(self, rng):
        """An operator accepts or rejects facts, as they are true or not."""
        while not self._hurry.wait(_SECONDS_PER_RULING):
            with suppress(httpx.HTTPError):
                query = {"show": "all", "doc_id": rng.choice(sorted(self.votes.copy()))[0]}
                facts = self._operator.get("/v1/facts", params=query).raise_for_status().json()
                if found := [fact for fact in facts["facts"] if fact["systems"]]:
                    fact = rng.choice(found)
                    url, verdict = f"/v1/facts/{fact['id']}/ruling", self._truth[_span(fact)]
                    where, body = {"doc_id": fact["doc_id"]}, {"verdict": verdict}
                    self._operator.put(url, params=where, json=body).raise_for_status()
                    self.rulings.add((*_span(fact), verdict))

    def _answer(self, seed):
        """Mostly answers; at times corrects, revises, walks away, gives up or answers late."""
        rng = random.Random(seed)
        while not self._done.is_set():
            with (
                suppress(VerirouteError),
                AgentClient("expert", self._home.settings.kafka) as client,
            ):
                while not self._done.wait(0.2):
                    # Claims that get nothing would keep the deployment from ever being idle.
                    if self._home.view.lowest(offers_to("expert"), 1):
                        batch = 10 if self._hurry.is_set() else 3
                        for task in client.tasks(batch=batch, lease=_LEASE_SECONDS, idle=0):
                            self._work(client, task, rng.random())

    def _work(self, client, task, chance):
        if chance < 0.05:
            client.release(task)
        elif chance > 0.1:
            self._hurry.wait(_LEASE_SECONDS + 2 if chance > 0.95 else _SECONDS_PER_ANSWER)
            true = {
                mention.id: self._truth[task.doc_id, option.attribute, mention.start, mention.end]
                for option in task.options
                for mention in option.mentions
            }
            picked = [o.id for o in task.options if any(true[m.id] for m in o.mentions)]
            unticked = [mention for mention, right in true.items() if not right]
            values = self._corrections(task) if chance < 0.35 else []
            if picked and 0.3 < chance < 0.5:  # a slip, which is then put right
                self._choose(client, task, picked=[], unticked=[], values=[])
            self._choose(client, task, picked=picked, unticked=unticked, values=values)

    def _choose(self, client, task, **said):
        client.choose(task, **said)
        verdict = bool(said["picked"])
        self.answers.append(Verdict(agent="expert", task=task.id, verdict=verdict, **said))

    def _corrections(self, task):
        """The task's value and the next few characters, which no system has proposed."""
        value = (task.marked + task.after[:4]).rstrip()
        span = task.doc_id, task.attribute, task.start, task.start + len(value)
        if span in self._truth:
            return []
        self._truth[span] = True
        return [Proposal(value=value, start=span[2], end=span[3])]


def _span(row):
    return row["doc_id"], row["attribute"], row["start"], row["end"]


def _thread(target, *arguments):
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread
