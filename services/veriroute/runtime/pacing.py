"""How fast a rescoring may go, so that new documents and verdicts never queue far behind it."""

import math

from veriroute.assigner.tables import LEDGER, Ledger
from veriroute.ingest.shard import IngestShard
from veriroute.messages.candidates import Doubts, Fused, Scored, Snapshot
from veriroute.runtime.backend import Backend

_STAGES = {
    "ensemble": Snapshot.TOPIC,
    "scorer": Fused.TOPIC,
    "resolver": Scored.TOPIC,
    "assigner": Doubts.TOPIC,
}
# The extractions under way, for each shard. A document itself costs about as much as twenty.
_USUALLY = 16_000
_WHILE_AGENTS_WORK = 1000
_PER_DOCUMENT = 20
_AT_WORK_SECONDS = 120.0


def room_for_rescoring(backend: Backend, shard: IngestShard) -> int:
    """How many unchanged documents a shard of ingest may send now."""
    turn, progress = shard.turn, shard.progress
    accounts = (turn.view.get(LEDGER, "all") or Ledger()).accounts.values()
    at_work = any(turn.now < account.last_claim_at + _AT_WORK_SECONDS for account in accounts)
    size = _PER_DOCUMENT + progress.extractions / max(progress.released, 1)
    waiting = sum(backend.lag(service, [topic]) for service, topic in _STAGES.items())
    most = math.ceil((_WHILE_AGENTS_WORK if at_work else _USUALLY) / size)
    return most - waiting // backend.shards("ingest")
