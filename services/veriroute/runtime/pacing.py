"""How fast a rescoring may go, so that new documents and verdicts never queue far behind it."""

import math

from veriroute.assigner.tables import LEDGER, Ledger
from veriroute.ingest.shard import IngestShard
from veriroute.messages.candidates import Fused, Scored, Snapshot
from veriroute.messages.doubts import Doubts
from veriroute.runtime.backend import Backend

_STAGES = {
    "ensemble": Snapshot.TOPIC,
    "scorer": Fused.TOPIC,
    "resolver": Scored.TOPIC,
    "assigner": Doubts.TOPIC,
}
# The extractions under way. A document itself costs about as much as twenty.
_USUALLY_PER_SHARD = 16_000
_WHILE_AGENTS_WORK = 1000  # in all, since every verdict passes through the one assigner
_PER_DOCUMENT = 20
_AT_WORK_SECONDS = 120.0


def room_for_rescoring(backend: Backend, shard: IngestShard) -> int:
    """How many unchanged documents a shard of ingest may send now."""
    turn, progress = shard.turn, shard.progress
    accounts = (turn.view.get(LEDGER, "all") or Ledger()).accounts.values()
    at_work = any(turn.now < account.last_claim_at + _AT_WORK_SECONDS for account in accounts)
    size = _PER_DOCUMENT + progress.extractions / max(progress.released, 1)
    waiting = sum(backend.lag(service, [topic]) for service, topic in _STAGES.items())
    if at_work:
        most = math.ceil(_WHILE_AGENTS_WORK / size)
        # Topping up document by document would keep every service busy with tiny turns.
        return most - waiting if 2 * waiting < most else 0
    return math.ceil(_USUALLY_PER_SHARD / size) - waiting // backend.shards("ingest")
