"""A home that release 0.1.0 itself has written, and what must hold of it after the upgrade."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx

from tests.changes.project import EXPERT, TEXT, mentions
from tests.gateway.site import answer, claim
from tests.ingest.folders import append, doc, write
from tests.support.processes import ENVIRONMENT, Process, eventually, free_port, listens
from veriroute.ingest.tables import current_revision

GONE = "Wq4Marguerite8Zx"  # in a document that release 0.1.0 deleted
TOTALS = {"a": "$1,080.00", "b": "1080.0", "c": "1080.00"}
POSTED = "Bob has moved to Oslo."

_KEPT = ("id", "value", "start", "systems", "accepted", "basis")
_TOKENS = """
import sys
from veriroute.gateway.tokens import Tokens
from veriroute.blobs import Blobs
tokens = Tokens(Blobs(sys.argv[1] + "/blobs"))
print(tokens.create("operator"), tokens.create("agent", "expert"), tokens.create("ingest"))
"""


class EarlierHome:
    """`command` starts every service. The rest is done as users would do it."""

    def __init__(self, project, source, command, settings=""):
        self.project, self._command = project, command
        self._earlier = {"PYTHONPATH": str(source)}
        self._port = free_port()
        project.configure(EXPERT + "max_open = 50\n" + settings)
        file = project.data / "veriroute.toml"
        file.write_text(file.read_text().replace("port = 0", f"port = {self._port}"))
        self._fill()
        with self.running(self._earlier):
            self._decide()
            self.facts, self.account = self._facts(), self._account()
        (project.data / "extractions/spooled.jsonl").unlink()

    def _fill(self):
        data = self.project.write(d=TEXT, e=TEXT, edited=TEXT).data
        append(
            data / "documents.jsonl", doc("gone", GONE), *(doc(f"i{n}", "Bill") for n in range(4))
        )
        write(data / "extractions/spooled.jsonl", *mentions("d", TEXT, ["Bergen"]))
        append(
            data / "extractions/a.jsonl", *(r | {"end": 1} for r in mentions("gone", GONE, [GONE]))
        )
        for system, total in TOTALS.items():
            rows = ({"doc_id": f"i{n}", "attribute": "total", "value": total} for n in range(4))
            append(data / f"extractions/{system}.jsonl", *rows)

    def earlier_status(self):
        """What release 0.1.0 says to the home now."""
        return self._python("-m", "veriroute", "status", "--home", self.project.home).stderr

    def _python(self, *arguments):
        variables = os.environ | ENVIRONMENT | self._earlier
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    @contextmanager
    def running(self, environment=()):
        log = self.project.home.with_name("services.log")
        variables = {"VERIROUTE_METRICS__PORT": "0", **dict(environment)}
        process = Process([sys.executable, *self._command], log, variables).start()
        try:
            process.wait_until(lambda: listens(self._port), "the gateway")
            if environment:
                self._tokens = self._python("-c", _TOKENS, self.project.home).stdout.split()
            with ExitStack() as clients:
                self.operator, self.expert, self.producer = (
                    clients.enter_context(self._client(token)) for token in self._tokens
                )
                yield
            process.stop()
        finally:
            process.kill()
            print(process.output[-3000:])

    def _client(self, token):
        headers, url = {"Authorization": f"Bearer {token}"}, f"http://127.0.0.1:{self._port}/v1"
        return httpx.Client(base_url=url, headers=headers, timeout=60, verify=False)

    def _facts(self):
        page = self.operator.get("facts", params={"show": "all", "limit": 1000})
        return page.raise_for_status().json()["facts"]

    def _account(self):
        return self.operator.get("status").raise_for_status().json()["agents"]["expert"]

    def _decide(self):
        """Verdicts, a correction, a ruling, two open tasks, a deletion and a posted revision."""
        eventually(lambda: len(self._facts()) == 22, "the facts", every=0.3)
        reports = [{"system": system, "doc_id": "edited", "extractions": []} for system in "ab"]
        edit = {"deletions": ["gone"], "documents": [doc("edited", POSTED)], "reports": reports}
        self.producer.post("records", json=edit).raise_for_status()
        eventually(lambda: len(self._facts()) == self._account()["offered"] == 19, every=0.3)
        tasks = {(t["doc_id"], t["start"] or t["value"]): t for t in claim(self.expert, count=50)}
        for place, verdict in {
            ("d", 8): True,
            ("i0", "1080.0"): True,
            ("i1", "1080.00"): False,
        }.items():
            answer(self.expert, tasks.pop(place), verdict).raise_for_status()
        answer(self.expert, tasks.pop(("e", 8)), False, correction={"value": "Ada"})
        self.open = [tasks.pop(("e", 30)), tasks.pop(("i2", "1080.0"))]
        for task in tasks.values():
            answer(self.expert, task, None).raise_for_status()
        (ruled,) = (f for f in self._facts() if (f["doc_id"], f["value"]) == ("i3", "1080.00"))
        self.operator.put(f"facts/{ruled['id']}/ruling?doc_id=i3", json={"verdict": False})
        eventually(lambda: sum(len(f["verdicts"]) for f in self._facts()) == 19, every=0.3)

    def check_upgraded(self):
        """Call it while the present release is `running`."""
        eventually(lambda: len(self._facts()) == 12, "the spellings to merge", every=0.3)
        for old in self.facts:
            told = self.operator.get(f"facts/{old['id']}", params={"doc_id": old["doc_id"]})
            new = told.raise_for_status().json()["explanation"]["fact"]
            assert all(verdict in new["verdicts"] for verdict in old["verdicts"])
            if old["attribute"] == "total":
                assert new["systems"] == list(TOTALS)
            else:
                assert [new[key] for key in _KEPT] == [old[key] for key in _KEPT]
        for task in self.open:
            answer(self.expert, task, True).raise_for_status()
        eventually(lambda: sum(len(f["verdicts"]) for f in self._facts()) == 21, every=0.3)
        totals = [(f["accepted"], f["basis"]) for f in self._facts() if f["attribute"] == "total"]
        trusted = [(verdict, "trusted") for verdict in (True, False, True)]
        assert totals == [*trusted, (False, "override")]
        account = self._account()
        assert (account["paid"], account["offered"]) == (self.account["paid"], 0)
        with self.project.opened() as home:
            assert home.texts.read(current_revision(home.view, "edited")) == POSTED
