"""A home that an earlier release itself has written, and what must hold of it after the upgrade."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.processes import ENVIRONMENT, ROOT, Process, eventually, free_port, listens
from veriroute.cli.opening import take_over
from veriroute.runtime import migrating

soon = partial(eventually, every=0.3)

_SERVICES = Path(__file__).with_name("every_service.py")
_CHARGES = ("paid", "answered", "spend", "tokens")
_TOKENS = """
import sys
from veriroute.gateway.tokens import Tokens
from {} import Blobs
create = Tokens(Blobs(sys.argv[1] + "/blobs")).create
print(create("operator"), create("ingest"), create("agent", "expert"), create("agent", "clerk"))
"""


class EarlierHome:
    """A subclass fills the folder, and decides things as users of its `COMMIT` would."""

    COMMIT: str
    SETTINGS: str
    BLOBS: str  # the module that had `Blobs`

    def __init__(self, project, settings=""):
        self.project, self._port = project, free_port()
        project.configure(self.SETTINGS + settings)
        file = project.data / "veriroute.toml"
        file.write_text(file.read_text().replace("port = 0", f"port = {self._port}"))
        self._earlier = {
            "PYTHONPATH": str(source_of(self.COMMIT)),
            "VERIROUTE_HOME": str(project.home),
        }
        self.fill()
        with self.running(self._earlier):
            self.decide()
        self.leave()

    def leave(self):
        """What happens between the two releases."""

    def earlier(self, *arguments):
        """Runs Python on the earlier release."""
        command, variables = [sys.executable, *arguments], os.environ | ENVIRONMENT | self._earlier
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    @contextmanager
    def running(self, environment=()):
        """It ends with a kill, so a home is left as it is after a crash."""
        project = self.project
        command = [sys.executable, _SERVICES, project.data, project.home]
        process = Process(command, project.home.with_name("services.log"), environment).start()
        try:
            process.wait_until(lambda: listens(self._port), "the gateway")
            if environment:
                self._tokens = self.earlier(
                    "-c", _TOKENS.format(self.BLOBS), project.home
                ).stdout.split()
            with ExitStack() as clients:
                self.operator, self.producer, self.expert, self.clerk = (
                    clients.enter_context(self._client(token)) for token in self._tokens
                )
                yield
        finally:
            process.kill()
            print(process.output[-3000:])

    def _client(self, token):
        headers, url = {"Authorization": f"Bearer {token}"}, f"http://127.0.0.1:{self._port}/v1"
        return httpx.Client(base_url=url, headers=headers, timeout=60, verify=False)

    def facts(self, **query):
        page = self.operator.get("facts", params={"show": "all", "limit": 1000, **query})
        return page.raise_for_status().json()["facts"]

    def status(self):
        return self.operator.get("status").raise_for_status().json()

    def charges(self):
        return {
            name: [one[key] for key in _CHARGES] for name, one in self.status()["agents"].items()
        }

    def rule(self, doc_id, value, verdict):
        (fact,) = (one for one in self.facts(doc_id=doc_id) if one["value"] == value)
        url = f"facts/{fact['id']}/ruling?doc_id={doc_id}"
        self.operator.put(url, json={"verdict": verdict}).raise_for_status()

    def today(self, fact):
        """What an earlier fact has become, found by the id that it had."""
        told = self.operator.get(f"facts/{fact['id']}", params={"doc_id": fact["doc_id"]})
        return told.raise_for_status().json()["explanation"]["fact"]

    def accepted(self, doc_id, attribute):
        facts = self.facts(doc_id=doc_id, attribute=attribute)
        return sorted((one["value"], one["basis"]) for one in facts if one["accepted"])


class CrashError(BaseException):
    pass


def crash_until_done(project, store, monkeypatch, every=1):
    """Opens the home until it is migrated, and returns the number of crashes.

    One follows `every` so many commits, and each that sends a message.
    """
    commit, commits = store.commit, count(1)

    def commit_and_crash(*arguments):
        result = commit(*arguments)
        if next(commits) % every == 0 or arguments[-1]:
            raise CrashError
        return result

    with monkeypatch.context() as patch:
        patch.setattr(store, "commit", commit_and_crash)
        patch.setattr(migrating, "PAGE", 8)
        crashes = 0
        while True:
            with suppress(CrashError), project.opened() as home:
                take_over(home, project.data)
                return crashes
            crashes += 1


def source_of(commit):
    """From the repository's history. It is kept, and with it its compiled modules."""
    folder = ROOT / ".cache" / f"release-{commit}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "unpacked").exists():
            archive = ["git", "-C", ROOT, "archive", commit, "services"]
            packed = subprocess.run(archive, capture_output=True, check=True).stdout
            subprocess.run(["tar", "-xC", folder], input=packed, check=True)
            (folder / "unpacked").touch()
    return folder / "services"
