"""How much a folder holds that has no gold, which is what a budget will be spent on."""

from pathlib import Path
from typing import NamedTuple

from veriroute.core.candidates.tally import tally_of
from veriroute.core.profile.inference import with_part
from veriroute.inputs.folder import FolderScan
from veriroute.messages.profile import Profile
from veriroute.originals.records import without_ocr
from veriroute.settings import Settings
from veriroute.telemetry.progress import progress

_BYTES_PER_PILE = 64 << 20


class Workload(NamedTuple):
    documents: int = 0
    candidates: int = 0


def unlabelled_in(data: Path, profile: Profile, settings: Settings) -> Workload:
    reading = FolderScan(data, without_ocr(settings))
    piles = 1 + sum(source.path.stat().st_size for source in reading.sources) // _BYTES_PER_PILE
    counts = [
        len(tally_of(with_part(one, profile), text, settings).candidates)
        for one, text in progress(reading.documents(piles=piles), "Counting candidates")
        if one.gold is None
    ]
    return Workload(len(counts), sum(counts))
