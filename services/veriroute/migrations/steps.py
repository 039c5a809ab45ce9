"""The steps that lead to each state format, in the order in which they run."""

from veriroute.migrations import documents, letters, queues, registers, rows
from veriroute.migrations.step import EachMessage, EachRow, Step, plain

_DOCUMENTS = plain("ingest", "documents")

# Release 0.2.0 read rows of format 1 as they were, so a home of format 2 may still have some.
_STEPS: dict[int, dict[str, Step]] = {
    3: {
        "project": EachRow(plain("reader", "pass"), registers.register_project),
        "versions": EachRow(_DOCUMENTS, documents.add_versions),
        "rows": EachRow(_DOCUMENTS, rows.repack),
        "records": EachMessage("ingest", "records", rows.is_old, rows.change),
        "letters": EachMessage("letters", "dead-letters", letters.lacks_id, letters.add_id),
        **{
            topic: EachMessage(owner, topic, queues.is_derived, queues.drop)
            for owner, topic in queues.DERIVED.items()
        },
        "fuse again": EachRow(_DOCUMENTS, documents.fuse_again),
    },
}


def steps_from(state_format: int) -> dict[str, Step]:
    """By the names under which their progress is stored."""
    return {
        f"{target} {name}": step
        for target, steps in _STEPS.items()
        if target > state_format
        for name, step in steps.items()
    }
