"""A copy of the product with one safeguard cut out, to show that the checker would notice."""

import shutil

from tests.support.processes import ROOT

# A file, a passage in it, and what takes the passage's place.
SAFEGUARDS = {
    "outbox": (
        "runtime/kafka/backend.py",
        "        self.cluster.send(\n",
        "        store.mark_sent(entries)\n        self.cluster.send(\n",
    ),
    "receipts": ("assigner/claims.py", "state.put(RECEIPTS, key, receipt)", "pass"),
    "repeated-verdicts": ("assigner/judging.py", "verdict == task.verdict", "False"),
}


def source_without(safeguards, folder):
    """Returns the folder, to be put on the services' `PYTHONPATH`."""
    package = shutil.copytree(ROOT / "services/veriroute", folder / "veriroute")
    for name in safeguards:
        file, passage, replacement = SAFEGUARDS[name]
        source = (package / file).read_text()
        if source.count(passage) != 1:
            raise LookupError(f"{file} has changed: it no longer has {passage!r} once")
        (package / file).write_text(source.replace(passage, replacement))
    return folder
