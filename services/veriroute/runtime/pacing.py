"""How fast a rescoring may go, so that new documents and verdicts never queue far behind it."""

from veriroute.assigner.tables import LEDGER, Ledger
from veriroute.messages.candidates import Doubts, Fused, Scored, Snapshot
from veriroute.runtime.backend import Backend
from veriroute.service import Turn

_STAGES = {
    "ensemble": Snapshot.TOPIC,
    "scorer": Fused.TOPIC,
    "resolver": Scored.TOPIC,
    "assigner": Doubts.TOPIC,
}
# Documents under way, for each shard.
_USUALLY = 64
_WHILE_AGENTS_WORK = 4
_AT_WORK_SECONDS = 120.0


def room_for_rescoring(backend: Backend, turn: Turn) -> int:
    """How many unchanged documents a shard of ingest may send now."""
    accounts = (turn.view.get(LEDGER, "all") or Ledger()).accounts.values()
    at_work = any(turn.now < account.last_claim_at + _AT_WORK_SECONDS for account in accounts)
    waiting = sum(backend.lag(service, [topic]) for service, topic in _STAGES.items())
    return (_WHILE_AGENTS_WORK if at_work else _USUALLY) - waiting // backend.shards("ingest")
