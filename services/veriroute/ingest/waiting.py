"""How long a document that whole records have changed waits for more of them."""

from veriroute.ingest.shard import IngestShard
from veriroute.inputs.document import StoredDocument
from veriroute.settings import Settings


def release_time(entry: StoredDocument, shard: IngestShard, settings: Settings) -> float:
    now, grace = shard.turn.now, settings.ingest.grace
    if entry.erased or (entry.released is not None and entry.revision in (None, entry.released)):
        due = now
    elif is_complete(entry, shard, settings):
        # Where one unannounced system has just turned up, more may be about to.
        due = max(now, shard.systems.newcomer_at + grace)
    else:
        due = now + grace
    return due if entry.due is None else min(entry.due, due)


def is_complete(entry: StoredDocument, shard: IngestShard, settings: Settings) -> bool:
    """Whether every system that is configured, or seen in its category, has reported on it."""
    covering = shard.coverage.get(entry.category, shard.systems.seen)
    expected = covering.union(settings.systems) - shard.systems.ended
    reported = entry.reports.keys() - entry.outdated
    return bool(entry.revision and (reported or shard.systems.ended)) and expected <= reported
