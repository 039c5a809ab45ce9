"""Ingest's documents."""

from veriroute.core.profile.sample import sample_order
from veriroute.ingest.tables import ALL, ERASED, LABELLED_SAMPLE, PROGRESS, SAMPLE, Progress
from veriroute.messages.records import Resend
from veriroute.migrations.step import Plain, Upgrade


def add_versions(doc_id: str, entry: Plain, upgrade: Upgrade) -> Plain:
    """Format 1 did not say where a text came from, or when anything came.

    Such a text stays as a spool's does, until a file gives the document. `folder.py` finds those
    that were posted.
    """
    if not entry.get("versions") and (entry.get("revision") or entry.get("deleted")):
        version = {key: entry[key] for key in ("revision", "category", "title") if key in entry}
        entry["versions"], entry["erased"] = [version | {"kept": True}], entry.get("deleted", False)
    lists = [entry.get(key, []) for key in ("versions", "gold", "collected")]
    for statements in (*lists, *entry.get("reports", {}).values()):
        for statement in statements:
            statement.setdefault("at", upgrade.now)
    return entry


def fuse_again(doc_id: str, entry: Plain, upgrade: Upgrade) -> Plain:
    """Has the profile inferred anew, and then the document sent through today's services."""
    state = upgrade.state
    if entry.get("revision"):  # format 1 kept no samples
        state.rank(SAMPLE, doc_id, sample_order(doc_id))
        state.rank(LABELLED_SAMPLE, doc_id, sample_order(doc_id) if entry.get("gold") else None)
    elif entry.get("deleted") and not state.get(ERASED, doc_id):
        upgrade.send(Resend(doc_id=doc_id))  # in format 1, a deletion did not reach every store
    progress = state.get(PROGRESS, ALL) or Progress()
    progress.edits, progress.swept_for = progress.edits + 1, ""
    state.put(PROGRESS, ALL, progress)
    return entry | {"sent": "", "basis": ""}
