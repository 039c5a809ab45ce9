"""The embedded runtime's baseline: parse a folder and fuse it, with no state and no messages."""

import sys
from pathlib import Path

from veriroute.cli.options import settings_for
from veriroute.core.candidates.tally import tally_of
from veriroute.core.fusion.model import Ensemble
from veriroute.inputs.folder import read_folder
from veriroute.storage.blobs import Blobs
from veriroute.storage.models import Models

if __name__ == "__main__":
    data, blobs = map(Path, sys.argv[1:])
    settings, models = settings_for(data, None), Models(Blobs(str(blobs)))
    ensemble, folder = Ensemble.from_files(models.open(models.live())), read_folder(data, settings)
    for start in range(0, len(folder.snapshots), 200):
        snapshots = folder.snapshots[start : start + 200]
        ensemble.predict([tally_of(one, folder.texts[one.revision], settings) for one in snapshots])
