"""The steps that lead to each state format, in the order in which they run."""

from veriroute.migrations import (
    answers,
    corrections,
    documents,
    letters,
    models,
    queues,
    registers,
    rows,
    tasks,
)
from veriroute.migrations.step import EachMessage, EachRow, Step, plain

_READERS = {
    "records": "ingest",
    "snapshots": "ensemble",
    "candidates": "scorer",
    "evidence": "resolver",
    "doubts": "assigner",
    "labels": "trainer",
}

# Release 0.2.0 read rows of format 1 as they were, so a home of format 2 may still have some.
_STEPS: dict[int, dict[str, Step]] = {
    3: {
        "project": EachRow(plain("reader", "pass"), registers.register_project),
        "versions": EachRow(corrections.DOCUMENTS, documents.add_versions),
        "letters": EachMessage("letters", "dead-letters", letters.lacks_id, letters.add_id),
        **{
            f"unread {topic}": EachMessage(owner, topic, queues.is_old, queues.change)
            for topic, owner in _READERS.items()
        },
        "tasks": EachRow(plain("assigner", "tasks"), tasks.add_shown),
        "backlog": EachRow(tasks.BACKLOG, tasks.await_doubts),
        **{
            name: EachRow(plain("resolver", name), lambda *_: None)
            for name in ("audits", "detached", "unmatched")
        },
        "answers": EachRow(answers.CASES, answers.log_answers),
        "shelved answers": EachRow(answers.SHELVED, answers.log_answers),
        "corrections": EachRow(corrections.DOCUMENTS, corrections.keep_rows),
        "rows": EachRow(corrections.DOCUMENTS, rows.repack),
        "labels": EachRow(plain("trainer", "labels"), answers.join_evidence),
        "refit": EachRow(plain("trainer", "journal"), models.refit),
        "fuse again": EachRow(corrections.DOCUMENTS, documents.fuse_again),
    },
}


def steps_from(state_format: int) -> dict[str, Step]:
    """Returns the steps after a format, by the names under which their progress is stored."""
    return {
        f"{target} {name}": step
        for target, steps in _STEPS.items()
        if target > state_format
        for name, step in steps.items()
    }
