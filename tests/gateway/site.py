"""A whole embedded deployment behind a real gateway on loopback, and small documents for it."""

import queue
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.processes import eventually
from veriroute.assigner.tables import LEDGER, TASKS, Account, Ledger
from veriroute.gateway.server import serve
from veriroute.gateway.tokens import Tokens
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.settings import Settings

EXPERT = {"trusted": True}
PHONE = {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True}


def quick_settings(agents=None, assigner=(), gateway=(), **others):
    """No audits and no training, so that each doubtful candidate is exactly one task."""
    return {
        "agents": agents or {"expert": EXPERT},
        "assigner": {"window": 0.05, "audit_share": 0} | dict(assigner),
        "gateway": {"port": 0} | dict(gateway),
        "ingest": {"grace": 0.05},
        "scorer": {"encoder": "none"},
        "trainer": {"retrain": False},
        **others,
    }


def doubtful(doc_id, text, value, start=..., **document):
    """Records in which one system of two finds the value."""
    start = text.index(value) if start is ... else start
    span = {} if start is None else {"start": start, "end": start + len(value)}
    found = [{"attribute": "fish", "value": value, **span}]
    return {
        "documents": [{"doc_id": doc_id, "text": text, **document}],
        "reports": [
            {"system": "rules", "doc_id": doc_id, "extractions": found},
            {"system": "tagger", "doc_id": doc_id, "extractions": []},
        ],
    }


def lakes(count):
    each = [doubtful(f"d{n:03}", f"Lake {n} holds pike and perch.", "pike") for n in range(count)]
    return {part: [row for one in each for row in one[part]] for part in ("documents", "reports")}


def spans(text, *found):
    """Records in which each system finds every mention of its own values."""

    def mentions(values):
        places = (place for value in values for place in re.finditer(re.escape(value), text))
        return [
            {"attribute": "name", "value": m[0], "start": m.start(), "end": m.end()} for m in places
        ]

    return {
        "documents": [{"doc_id": "d", "text": text}],
        "reports": [
            {"system": f"s{number}", "doc_id": "d", "extractions": mentions(values)}
            for number, values in enumerate(found)
        ],
    }


def totals(doc_id, *amounts, text="Total 10, or 70, or 90."):
    """Records in which each system gives its own total."""
    return {
        "documents": [{"doc_id": doc_id, "text": text}],
        "reports": [
            {"system": f"s{number}", "doc_id": doc_id, "output": {"total": amount}}
            for number, amount in enumerate(amounts)
        ],
    }


def vendors():
    """Records in which two spellings of one vendor keep meeting as rivals."""
    read = {"a": "Helios Energie GmbH", "b": "Helios Energie", "c": "Helios Energie"}
    ids = [f"d{number}" for number in range(4)]
    return {
        "documents": [{"doc_id": doc_id, "text": "From Helios Energie."} for doc_id in ids],
        "reports": [
            {"system": system, "doc_id": doc_id, "output": {"vendor": vendor}}
            for doc_id in ids
            for system, vendor in read.items()
        ],
    }


def invoice(doc_id="d"):
    """The systems differ on the total and the number of chairs, and one sees a third line."""

    def output(total, chairs, *more):
        lines = [
            {"name": "Lamp", "qty": 2, "price": 40},
            {"name": "<b>Chair</b>", "qty": chairs, "price": 240},
        ]
        return {"shop": "Avel", "items": [*lines, *more], "tax": None, "total": total}

    stray = {"name": "Thank you", "qty": 9, "price": 1}
    outputs = {"a": output(560, 2), "b": output(560, 2), "c": output(1760, 7, stray)}
    text = "Avel\nLamp 2 at 40\n<b>Chair</b> 2 or 7 at 240\nTotal 560 or 1760\nThank you 9 1"
    return {
        "documents": [{"doc_id": doc_id, "text": text}],
        "reports": [{"system": s, "doc_id": doc_id, "output": own} for s, own in outputs.items()],
    }


class Gateway:
    """The gateway alone, with a client for each role."""

    def __init__(self, home):
        self.home = home
        self._threads = ThreadPoolExecutor(2)
        self._stop, urls = threading.Event(), queue.Queue()
        self._serving = self._threads.submit(serve, home, self._stop, urls.put)
        self.url = urls.get(timeout=60)
        self._clients = []
        self.producer = self.client(self.token("ingest"))
        self.operator = self.client(self.token("operator"))

    def token(self, role, agent=None, person=None):
        return Tokens(self.home.blobs).create(role, agent, person)

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Loading the system's certificates would take most of a test's time.
        client = httpx.Client(base_url=f"{self.url}/v1", headers=headers, timeout=60, verify=False)
        self._clients.append(client)
        return client

    def agent(self, name="expert", person=None):
        return self.client(self.token("agent", name, person))

    def post(self, records):
        self.producer.post("records", json=records).raise_for_status()

    def facts(self, show="all", **query):
        page = self.operator.get("facts", params={"show": show, "limit": 1000, **query})
        return page.raise_for_status().json()["facts"]

    def output(self, doc_id="d"):
        query = {"by": "document", "doc_id": doc_id}
        return self.operator.get("export", params=query).json()["output"]

    def account(self, agent="expert"):
        return (self.home.view.get(LEDGER, "all") or Ledger()).accounts.get(agent, Account())

    def assignments(self):
        return [task for _, task in self.home.view.scan(TASKS)]

    def await_offers(self, count, agent="expert"):
        eventually(lambda: self.account(agent).offered == count, f"{count} offers to {agent}")

    def close(self):
        for client in self._clients:
            client.close()
        self._stop.set()
        self._serving.result()
        self._threads.shutdown()
        self.home.close()


class Site(Gateway):
    """The gateway, and the services behind it."""

    def __init__(self, folder, settings):
        """The documents are those of the `folder`'s `data`, if it has one."""
        (folder / "data").mkdir(exist_ok=True)
        for stem in ("documents", "extractions"):
            (folder / "data" / f"{stem}.jsonl").touch()
        super().__init__(Home(folder / "home", Settings(**settings)))
        self._services = Embedded(self.home, folder / "data")
        self.resume()

    def resume(self):
        self._paused = threading.Event()
        self._working = self._threads.submit(self._services.run_until, self._paused)

    def pause(self):
        """Stops the services, and leaves the gateway up."""
        self._paused.set()
        self._working.result()

    def settle(self):
        """Stops the services with nothing left to do."""
        self.pause()
        self._services.run_until_idle()

    def close(self):
        try:
            self.pause()
        finally:
            super().close()


def claim(client, **body):
    return client.post("claims", json=body).raise_for_status().json()["tasks"]


def claim_one(client, **body):
    return eventually(lambda: claim(client, **body), "a task")[0]


def answer(client, task, verdict, **more):
    return client.post(f"tasks/{task['id']}/verdict", json={"verdict": verdict, **more})
