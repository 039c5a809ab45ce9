"""A data folder with its home, driven through the commands and the gateway in this process."""

import json
import threading
from base64 import b64encode
from contextlib import closing, contextmanager, suppress

import zstandard
from typer.testing import CliRunner

from tests.gateway.site import Gateway
from tests.ingest.folders import doc, found, write
from veriroute.cli import app
from veriroute.cli.options import existing_home
from veriroute.runtime.embedded import Embedded

SETTINGS = """
[scorer]
encoder = "none"
[ingest]
grace = 0.2
[trainer]
retrain = false
[gateway]
port = 0
[assigner]
window = 0.05
audit_share = 0
"""
EXPERT = "[agents.expert]\ntrusted = true\n"
TEXT = "Ada met Bob in Oslo, and then Bob left for Bergen."

_ZSTD_FRAME = b"\x28\xb5\x2f\xfd"


class Project:
    def __init__(self, folder, home=None):
        self.data, self.home = folder / "data", home or folder / "home"
        self.data.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, settings=""):
        (self.data / "veriroute.toml").write_text(SETTINGS + settings)
        return self

    def write(self, **texts):
        """The documents, in which system `a` finds every Bob and Oslo, and `b` only Oslo."""
        write(self.data / "documents.jsonl", *(doc(*entry) for entry in texts.items()))
        for system, words in (("a", ["Bob", "Oslo"]), ("b", ["Oslo"])):
            rows = [row for entry in texts.items() for row in mentions(*entry, words)]
            write(self.data / f"extractions/{system}.jsonl", *rows)
        return self

    def __call__(self, *arguments, code=0):
        arguments = [*map(str, arguments), "--home", str(self.home)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def run(self, *options, code=0):
        return self("run", self.data, "--until-idle", *options, code=code)

    def facts(self):
        return [json.loads(line) for line in self("export", "--all").stdout.splitlines()]

    def status(self):
        return json.loads(self("status", "--json").stdout)

    def opened(self):
        return existing_home(self.home, None)

    @contextmanager
    def served(self):
        """The services and the gateway, which finish their work at the end."""
        with closing(Gateway(self.opened())) as gateway:
            services, stop = Embedded(gateway.home, self.data), threading.Event()
            working = threading.Thread(target=services.run_until, args=[stop])
            working.start()
            try:
                yield gateway
            finally:
                stop.set()
                working.join()
            services.run_until_idle()


def mentions(doc_id, text, words):
    """Rows without a system."""
    for word in words:
        start = -1
        while (start := text.find(word, start + 1)) >= 0:
            row = found(word, doc_id=doc_id, text=text, start=start, end=start + len(word))
            yield {key: cell for key, cell in row.items() if key != "system"}


def votes(facts):
    return sorted((f["doc_id"], f["id"], f["value"], f["systems"]) for f in facts)


def holds(content, marker):
    """As it is, or in any compressed frame that begins anywhere in it."""
    start = -1
    while marker not in content and (start := content.find(_ZSTD_FRAME, start + 1)) >= 0:
        with suppress(zstandard.ZstdError):
            if holds(
                zstandard.ZstdDecompressor().decompressobj().decompress(content[start:]), marker
            ):
                return True
    return marker in content


def files_holding(folder, marker):
    found = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            if any(holds(path.read_bytes(), spelling) for spelling in spellings(marker)):
                found.append(path)
    return found


def spellings(marker):
    """A dead letter's payload is in base64, which has three ways to write it."""
    plain = marker.encode()
    return [plain, *(b64encode(b"." * shift + plain)[4:-4] for shift in range(3))]
