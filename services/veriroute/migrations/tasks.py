"""The assigner's tasks come to hold what they showed, and its backlog waits for today's doubts."""

from veriroute.migrations.answers import CASES, SHELVED
from veriroute.migrations.places import Places
from veriroute.migrations.step import Plain, Upgrade, plain

BACKLOG = plain("assigner", "backlog")


def add_shown(task_id: str, task: Plain, upgrade: Upgrade) -> Plain:
    """It reads the resolver's cases, so it runs before they change."""
    doc_id, view = task["doc_id"], upgrade.view
    case = view.get(CASES, doc_id) or view.get(SHELVED, doc_id)
    entry = upgrade.state.get(BACKLOG, doc_id)
    if audit := task.pop("audit", None):
        task["audits"] = {"1.1": audit}
    task["verdicts"], task["whole"] = int("verdict" in task), task.get("blank", False)
    for key in ("about", "offered", "sole", "blank"):
        task.pop(key, None)
    if not (case and entry and (task["task"] or "charged_in" in task or task.get("waived"))):
        return task
    places = Places(case, upgrade)
    # The news of a move may have been unread.
    task["candidate"] = places.current_id(task["candidate"])
    task["members"] = {m: places.current_id(own) for m, own in task.get("members", {}).items()}
    seen = {
        m: places.find(own) for m, own in (task["members"] or {"1.1": task["candidate"]}).items()
    }
    if first := seen["1.1"]:
        task["revision"] = first.revision
        task["shown"] = {mention: own.shown for mention, own in seen.items() if own}
    if not task["task"] and task_id not in entry.setdefault("quoting", []):
        entry["quoting"].append(task_id)
        upgrade.state.put(BACKLOG, doc_id, entry)
    return task


def await_doubts(doc_id: str, entry: Plain, upgrade: Upgrade) -> Plain:
    """Old doubts lack their lines, so no task can be made from them."""
    aliases = (upgrade.view.get(CASES, doc_id) or {}).get("aliases", {})
    asked: dict[str, Plain] = {}
    for key, own in entry.get("asked", {}).items():
        now = aliases.get(key, key)
        asked[key if now in asked or now in entry["asked"] else now] = own | {"answered": []}
    return entry | {"latest": entry["latest"] | {"doubts": []}, "asked": asked}
